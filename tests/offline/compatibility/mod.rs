//! What release 0.1.0 (commit 7d2ad78) offered and wrote must keep working.
//!
//! Add to these tests, but do not change what they already demand.

mod api;
mod names;
mod stored_formats;
