//! One image, as the machine that its containers are.

use super::choice::Choice;
use super::config::Config;
use super::layers::{self, Stack};
use super::store::Store;
use super::{catalogue, users};
use crate::helper::host::FileSource;
use crate::loader::{Environment, Files, Machine};
use crate::storage::{FileTree, Mount, MountKind, NodeId, Storage};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug)]
pub struct Image {
    /// The archive or directory that holds it. Its files are shown below this path.
    pub path: PathBuf,
    pub tree: Rc<FileTree>,
    pub config: Config,
    /// The large files of all layers, including those that later layers delete or replace.
    pub large_files: Vec<(PathBuf, NodeId)>,
    /// The platforms beside it that were passed over without the user saying so.
    pub other_platforms: Vec<String>,
    /// Why its `User` cannot be looked up. Root then stands in for that user.
    pub user_problem: Option<String>,
    storage: Storage,
}

impl Image {
    pub fn read(store: &Store, choice: &Choice, is_quiet: bool) -> Result<Self> {
        let (listed, other_platforms) = choice.pick(catalogue::list(store)?)?;
        let Stack { tree, large_files } = layers::stack(store, &listed, is_quiet)?;
        let (path, tree) = (store.path.clone(), Rc::new(tree));

        let mounts = vec![Mount::in_place(tree.clone(), MountKind::Root, &path)];
        let mut storage = Storage { root: Some(path.clone()), user: None, mounts };
        let files = Files::new(storage.clone());
        let [passwd, group] = ["etc/passwd", "etc/group"].map(|it| files.text(&path.join(it)));

        let user = users::look_up(listed.config.user(), &passwd, &group);
        let user_problem = user.clone().err();
        storage.user = user.ok();

        Ok(Self {
            path,
            tree,
            config: listed.config,
            large_files,
            other_platforms,
            user_problem,
            storage,
        })
    }

    /// Its files, as its user sees them.
    pub fn files(&self) -> Files {
        Files::new(self.storage.clone())
    }

    /// `by_script` are the directories that a script adds to `LD_LIBRARY_PATH`.
    pub fn machine(&self, by_script: &[String]) -> Machine {
        let variables = self.config.variables().map(|(name, value)| (name.into(), value.into()));
        let own = self.config.variable("LD_LIBRARY_PATH").filter(|list| !list.is_empty());
        let entries = own.iter().flat_map(|list| list.split([':', ';']));

        let absolute = |entry: &str| {
            if entry.starts_with('$') {
                Path::new(entry).into()
            } else {
                self.config.absolute(entry)
            }
        };
        let environment = Environment {
            is_container: true,
            variables: variables.collect(),
            library_path: by_script
                .iter()
                .map(PathBuf::from)
                .chain(entries.map(absolute))
                .collect(),
            cached_dirs: Vec::new(),
        };
        Machine::new(self.storage.clone(), environment)
    }
}
