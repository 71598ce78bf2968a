//! What the steps of a search have to say, besides the installations that they find.

#[derive(Debug, Default)]
pub struct Remarks {
    /// These are shown whatever the search finds.
    pub warnings: Vec<String>,
    /// Places that could not be looked into. These are shown only if the search finds nothing.
    pub blind_spots: Vec<String>,
}
