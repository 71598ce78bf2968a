//! Reads `.note.dlopen`, in which an object lists the libraries that it opens at run time.
//!
//! The note holds JSON, as <https://systemd.io/ELF_DLOPEN_METADATA/> specifies. A Windows file that
//! was built with cudalink has the same JSON in a section.

use crate::helper::binary::Binary;
use crate::helper::link::lazy::NOTE_FEATURE;
use crate::helper::link::marks::{DLOPEN_NOTE_OWNER, DLOPEN_NOTE_TYPE, PE_SECTION};
use crate::helper::util::text::push_unique;
use anyhow::{Context, Result};
use serde::Deserialize;

/// One entry of a `.note.dlopen`: a library that the object opens.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct DeclaredLoad {
    /// The sonames that the object tries, best first. One of them is enough.
    pub soname: Vec<String>,
    #[serde(default)]
    pub priority: Priority,
    /// What the library is for.
    #[serde(default)]
    feature: String,
}

impl DeclaredLoad {
    /// Whether the entry is for cudalink's own code, which the linker may have dropped.
    pub fn is_lazy(&self) -> bool {
        self.feature == NOTE_FEATURE
    }
}

/// How much an object needs a library that it declares.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    /// The object does not work without the library.
    Required,
    /// Only a minor feature needs the library.
    Suggested,
    /// An important feature needs the library. This is also the default for a missing or unknown
    /// priority.
    #[default]
    #[serde(other)]
    Recommended,
}

/// Returns the distinct entries of all a file's notes. Fails if a note is not valid JSON of that
/// form.
pub fn declared_loads(binary: &Binary) -> Result<Vec<DeclaredLoad>> {
    let mut loads = Vec::new();
    for content in note_contents(binary) {
        // The JSON ends at a NUL, which padding may follow.
        let json = content.split(|byte| *byte == 0).next().unwrap_or_default();
        let entries: Vec<DeclaredLoad> =
            serde_json::from_slice(json).context("its .note.dlopen is damaged")?;

        for entry in entries.into_iter().filter(|entry| !entry.soname.is_empty()) {
            push_unique(&mut loads, entry);
        }
    }
    Ok(loads)
}

fn note_contents(binary: &Binary) -> Vec<&[u8]> {
    match binary {
        Binary::Elf(elf) => elf
            .notes()
            .filter(|note| note.n_type == DLOPEN_NOTE_TYPE && note.name == DLOPEN_NOTE_OWNER)
            .map(|note| note.desc)
            .collect(),
        Binary::Pe(pe) => pe.section(PE_SECTION).into_iter().collect(),
    }
}
