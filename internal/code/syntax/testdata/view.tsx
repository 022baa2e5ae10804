export const Row = ({ fetch }: Props) => (
  <li onClick={fetch}>
    fetch
  </li>
);

export default function List<T>(props: { items: T[] }) {
  const render = (item: T) => <Row title="fetch" />;
  return <ul>{props.items.map(render)}</ul>;
}
