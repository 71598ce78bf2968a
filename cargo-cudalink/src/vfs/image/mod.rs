//! Container images, as `docker save` writes them or in the OCI's image layout.
//!
//! A [`BlobStore`] is the archive or directory that holds the manifests and layers of some images.
//! [`Image::read`] lists those images, has an [`ImageSelector`] pick one by tag and platform, and
//! stacks its layers into one tree of files. The [`ImageConfig`] says how a container starts in
//! that tree.

mod blob_store;
mod config;
mod digests;
mod layers;
mod manifests;
mod selector;
mod unpacked;
mod users;

pub use blob_store::BlobStore;
pub use config::ImageConfig;
pub use selector::ImageSelector;
pub use unpacked::Image;
