//! Remembers, in the store, what took time to find out. A memo that cannot be read or written only
//! costs that time again, so such errors are ignored.

use crate::helper::host::Host;
use crate::helper::store::Store;
use crate::helper::util::files;
use crate::util::sharing;
use crate::util::text::stable_hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const FORMAT: u32 = 1;

/// The content of a memo's file.
#[derive(Debug, Deserialize, Serialize)]
struct StoredMemo<T> {
    format: u32,
    value: T,
}

/// Returns the value that was stored under `key`, if there is one.
pub fn recall<T: DeserializeOwned>(host: &Host, key: &str) -> Option<T> {
    let text = files::read_text(&path_in(&Store::locate(host)?, key)).ok()?;
    let stored: StoredMemo<T> = serde_json::from_str(&text).ok()?;
    (stored.format == FORMAT).then_some(stored.value)
}

/// Stores a value under `key`.
pub fn store(host: &Host, key: &str, value: &impl Serialize) {
    if let Some(store) = Store::locate(host)
        && let Ok(json) = serde_json::to_vec(&StoredMemo { format: FORMAT, value })
        && files::write(&path_in(&store, key), json).is_ok()
    {
        sharing::share(&store, &path_in(&store, key));
    }
}

fn path_in(store: &Store, key: &str) -> PathBuf {
    store.memos_dir().join(stable_hash(key) + ".json")
}
