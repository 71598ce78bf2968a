//! Sorting. Each use of the standard library's sort compiles all of it anew, in every user's
//! build, so the helper has one instance, which sorts indices.

use crate::lean::Lean;
use std::cmp::Ordering;

/// A stable sort.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let order = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    for place in 0..items.len() {
        // An item that belongs here and came from an earlier place has been swapped onwards since.
        let mut now_at = order[place];
        while now_at < place {
            now_at = order[now_at];
        }
        items.swap(place, now_at);
    }
}

pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

pub fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

fn sorted_indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).gather();
    order.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
    order
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_the_standard_sort() {
        for len in 0..60 {
            let mut ours: Vec<(usize, usize)> = (0..len).map(|n| (n * n * 31 % 17, n)).collect();
            let mut theirs = ours.clone();
            super::sort_by_key(&mut ours, |(key, _)| *key);
            theirs.sort_by_key(|(key, _)| *key);
            assert_eq!(ours, theirs);
        }
    }
}
