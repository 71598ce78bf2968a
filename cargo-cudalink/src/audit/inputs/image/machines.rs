//! The machines that an image's processes may start on.

use super::process_settings::ProcessSettings;
use crate::audit::{FileChange, PossibleStarts};
use crate::loader::{CacheSource, LoaderSystem};
use crate::util::text::some_of;
use crate::vfs::image::Image;
use itertools::Itertools;
use std::cmp::Reverse;
use std::rc::Rc;

/// The most settings of one process that are judged.
const MAX_SETTINGS: usize = 32;

/// Makes the machines of one image. Processes with equal settings share them.
#[derive(Debug)]
pub struct Machines<'i> {
    image: &'i Image,
    /// What the loader's cache may be when the entry point starts. There is at least one.
    caches: Vec<CacheSource>,
    file_changes: Rc<[FileChange]>,
    made: Vec<Rc<LoaderSystem>>,
}

impl<'i> Machines<'i> {
    /// Starts with no machine made.
    pub fn new(image: &'i Image, caches: Vec<CacheSource>, file_changes: &[FileChange]) -> Self {
        Self { image, caches, file_changes: file_changes.into(), made: Vec::new() }
    }

    /// Returns how a process with one of these settings may start. The machine with the longest
    /// library path comes first, because it is likeliest to have the process's libraries.
    pub fn starts_for(&mut self, all_settings: &[ProcessSettings]) -> Rc<PossibleStarts> {
        let by_length =
            all_settings.iter().sorted_by_key(|settings| Reverse(settings.library_path.len()));

        let mut machines: Vec<Rc<LoaderSystem>> = Vec::new();
        for (settings, cache) in by_length.take(MAX_SETTINGS).cartesian_product(self.caches.clone())
        {
            let machine = self.shared(settings.loader_system(self.image, &cache));
            if !machines.iter().any(|known| Rc::ptr_eq(known, &machine)) {
                machines.push(machine);
            }
        }

        let cause = self.describe_cause(all_settings);
        Rc::new(PossibleStarts { machines, cause, file_changes: self.file_changes.clone() })
    }

    fn shared(&mut self, machine: LoaderSystem) -> Rc<LoaderSystem> {
        let is_equal = |known: &&Rc<LoaderSystem>| {
            known.environment == machine.environment
                && known.files.storage.user == machine.files.storage.user
        };
        if let Some(known) = self.made.iter().find(is_equal) {
            return known.clone();
        }
        let machine = Rc::new(machine);
        self.made.push(machine.clone());
        machine
    }

    /// Names what makes the settings differ or unknown.
    fn describe_cause(&self, all_settings: &[ProcessSettings]) -> String {
        let all_lines = || all_settings.iter().flat_map(|settings| &settings.lines);
        let differing = all_lines()
            .filter(|line| !all_settings.iter().all(|settings| settings.lines.contains(line)));
        let unknown =
            all_settings.iter().filter_map(|settings| settings.unknown_dirs_line.as_ref());

        let mut causes: Vec<String> =
            unknown.chain(differing).map(ToString::to_string).unique().collect();
        if causes.is_empty() && all_settings.len() > 1 {
            causes.push(
                all_lines()
                    .next_back()
                    .map_or("the container's user".to_owned(), ToString::to_string),
            );
        }
        if self.caches.len() > 1 {
            causes.push("the runtime's mode (without /etc/ld.so.conf, CDI mode reads /etc/ld.so.conf.d and hook mode does not)".to_owned());
        }
        some_of(causes, 3)
    }
}
