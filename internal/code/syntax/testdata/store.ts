// Calls fetch.
export interface Source<T> {
  name: string;
  fetch(key: string): Promise<T>;
}

export type Pair<T> = [T, T];
enum Level { Low, High = 2 }

@Injectable()
export abstract class Store<T extends object> implements Source<T> {
  #cache = new Map<string, T>();
  onChange = (key: string) => this.#cache.delete(key);
  abstract close(): void;

  @traced
  async fetch(key: string): Promise<T> {
    const local = "fetch";
    return this.#cache.get(key)!;
  }
}

export const load = async <T,>(
  source: Source<T>,
) => {
  return `fetch ${await source.fetch("a")}`;
};

namespace Util {
  export function pick(a: string): string;
  export const LIMIT = 10;
}
