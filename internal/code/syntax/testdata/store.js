/** Calls fetch. */
class Store extends Base {
  static count = 0;
  get size() { return 0; }
  async *fetch(key) {
    yield /fetch/.test(key);
  }
}

const handlers = {
  open: () => 1,
  close() {},
};

function* walk() {
  const { fetch } = new Store();
}

exports.load = function (store) {
  return store.fetch('fetch');
};
