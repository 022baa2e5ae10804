/// Calls fetch.
pub trait Source<K> {
    type Item;
    fn fetch(&self, key: K) -> Self::Item;
}

#[derive(Debug)]
pub struct Store<'a, K> {
    name: &'a K,
}

enum Level { Low, High(u8) }

impl<'a, K: Hash> Source<K> for Store<'a, K>
where
    K: Eq,
{
    type Item = String;

    #[inline]
    fn fetch(&self, key: K) -> String {
        format!("fetch {}", other.fetch(key))
    }
}

mod util {
    pub const LIMIT: usize = 10;
    macro_rules! twice { ($e:expr) => { $e * 2 }; }
}
