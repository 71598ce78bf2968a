//! A table whose keys the user chooses, such as `[features]`.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use std::fmt;
use std::marker::PhantomData;

/// A table's keys and values in the file's order, which std's maps would lose.
#[derive(Debug)]
#[cfg_attr(feature = "command", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "command", schemars(bound = "T: schemars::JsonSchema", description = ""))]
pub struct Entries<T>(
    #[cfg_attr(feature = "command", schemars(with = "std::collections::BTreeMap<String, T>"))]
    Vec<(String, T)>,
);

impl<T> Entries<T> {
    /// The keys with their values, in the file's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for EntriesVisitor<T> {
    type Value = Entries<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = table.next_entry()? {
            entries.push(entry);
        }
        Ok(Entries(entries))
    }
}
