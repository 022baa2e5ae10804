"""A store. Calls fetch."""
import functools

LIMIT = 10
low, high = 1, 2
type Pair[T] = tuple[T, T]


@dataclass(frozen=True)
class Store[K, V](Base):
    name: str = "fetch"

    class Config:
        retries = 3

    @functools.cache
    @traced
    async def fetch(
        self,
        key: K,
    ) -> V:
        local = 1  # fetch

        def retry():
            return self.fetch(key)

        return retry()


def main():
    prefetch = Store()
    print(f"fetch {prefetch.fetch(1)}")
