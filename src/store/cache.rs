//! A cache that is bounded in bytes, and loads each missing item once however many ask for it.

use std::{hash::Hash, sync::Arc};

use arc_swap::ArcSwapOption;
use futures_util::TryFutureExt;
use quick_cache::{DefaultHashBuilder, Lifecycle, OptionsBuilder, Weighter};

use crate::problem::Result;

pub(super) struct Weighted<T> {
    item: Arc<T>,
    bytes: u64,
}

impl<T> Weighted<T> {
    pub fn new(item: T, bytes: u64) -> Self {
        Self { item: Arc::new(item), bytes }
    }
}

impl<T> Clone for Weighted<T> {
    fn clone(&self) -> Self {
        Self { item: self.item.clone(), bytes: self.bytes }
    }
}

#[derive(Clone)]
struct ByteWeighter;

impl<K, T> Weighter<K, Weighted<T>> for ByteWeighter {
    fn weight(&self, _: &K, value: &Weighted<T>) -> u64 {
        value.bytes.max(1)
    }
}

/// The key of the newest item, which is never evicted. Otherwise a full cache would drop the item
/// that it has just loaded, and one larger than the cache would be loaded again for every request.
#[derive(Clone)]
struct Newest<K>(Arc<ArcSwapOption<K>>);

impl<K: Eq, V> Lifecycle<K, V> for Newest<K> {
    /// Evicted items wait here, to be freed once the cache is unlocked.
    type RequestState = Vec<V>;

    fn is_pinned(&self, key: &K, _: &V) -> bool {
        self.0.load().as_deref() == Some(key)
    }

    fn on_evict(&self, evicted: &mut Vec<V>, _: K, value: V) {
        evicted.push(value);
    }
}

pub(super) struct Cache<K, T> {
    items: quick_cache::sync::Cache<K, Weighted<T>, ByteWeighter, DefaultHashBuilder, Newest<K>>,
    newest: Newest<K>,
}

impl<K: Clone + Eq + Hash, T> Cache<K, T> {
    pub fn new(capacity_bytes: u64) -> Self {
        // There is one shard, since an item must fit in its shard.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(1024)
            .weight_capacity(capacity_bytes)
            .build()
            .expect("both capacities are given");
        let (hasher, newest) = (DefaultHashBuilder::default(), Newest(Arc::default()));
        let items =
            quick_cache::sync::Cache::with_options(options, ByteWeighter, hasher, newest.clone());
        Self { items, newest }
    }

    fn pin(&self, key: &K) {
        self.newest.0.store(Some(Arc::new(key.clone())));
    }

    pub fn get(&self, key: &K) -> Option<Arc<T>> {
        self.items.get(key).map(|weighted| weighted.item)
    }

    pub async fn get_or_load(
        &self,
        key: &K,
        load: impl Future<Output = Result<Weighted<T>>>,
    ) -> Result<Arc<T>> {
        let load = load.inspect_ok(|_| self.pin(key));
        Ok(self.items.get_or_insert_async(key, load).await?.item)
    }

    pub fn insert(&self, key: K, item: Weighted<T>) {
        self.pin(&key);
        self.items.insert(key, item);
    }

    pub fn remove(&self, key: &K) {
        self.items.remove(key);
    }

    pub fn keys(&self) -> impl Iterator<Item = K> {
        self.items.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = Arc<T>> {
        self.items.iter().map(|(_, weighted)| weighted.item)
    }

    pub fn retain(&self, keep: impl Fn(&T) -> bool) {
        self.items.retain(|_, weighted| keep(&weighted.item));
    }

    pub fn clear(&self) {
        self.items.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_its_bytes_and_still_holds_an_item_larger_than_itself() {
        let cache = Cache::new(1000);
        (0..100).for_each(|key| cache.insert(key, Weighted::new(key, 100)));
        assert!((0..100).filter_map(|key| cache.get(&key)).count() <= 10);
        cache.insert(100, Weighted::new(100, 5000));
        assert_eq!(cache.get(&100).as_deref(), Some(&100));
        assert_eq!(cache.keys().count(), 1);
    }

    #[tokio::test]
    async fn counts_a_large_item_at_its_full_size() {
        let cache = Cache::new(1000);
        for (key, bytes) in (0..).zip([200, 950, 200, 700, 990, 100, 100, 5000, 100]) {
            cache.get_or_load(&key, async { Ok(Weighted::new(bytes, bytes)) }).await.unwrap();
            assert!(cache.get(&key).is_some());
            assert!(cache.values().map(|bytes| *bytes).sum::<u64>() <= bytes.max(1000));
        }
    }
}
