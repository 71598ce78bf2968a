//! Suggests what to do about the parts of CUDA that a failed build lacked, where `exec` could not get
//! them by itself.

use super::execution::Execution;
use super::needs::Need;
use crate::helper::manifest::Tool;
use crate::helper::store::find_lock;
use crate::helper::util::text::shell_word;
use itertools::Itertools;
use std::collections::BTreeSet;

/// Returns the suggestions for a command that is not run a second time.
pub fn for_command_that_ran_once(execution: &Execution, lacking: &BTreeSet<Need>) -> Vec<String> {
    let mut hints = about_releases(execution, lacking);
    let names = names_of(lacking);
    if !names.is_empty() {
        let (list, arguments) = (names.join(" and "), exec_arguments(execution, &names));
        hints
            .push(format!("the build seems to lack {list}; run `cargo cudalink exec {arguments}`"));
        if execution.graph.is_some() {
            hints.push(format!("or add {} to [package.metadata.cudalink]", table_entries(&names)));
        }
    }
    hints
}

/// Returns the suggestions for a build whose needs could not be installed.
pub fn after_refusal(execution: &Execution, lacking: &BTreeSet<Need>) -> Vec<String> {
    let mut hints = about_releases(execution, lacking);
    let names = names_of(lacking);
    let has_lock = find_lock(&execution.requirements.host).is_ok_and(|lock| lock.is_some());
    if has_lock && !names.is_empty() {
        let names = names.iter().map(|name| shell_word(name)).join(" ");
        hints.push(format!(
            "`cargo cudalink install {names}` adds what the build lacks to the lock"
        ));
    }
    hints
}

fn names_of(needs: &BTreeSet<Need>) -> Vec<&str> {
    needs.iter().filter_map(Need::name).unique().collect()
}

/// Says which CUDA has each GPU that a crate insists on.
fn about_releases(execution: &Execution, needs: &BTreeSet<Need>) -> Vec<String> {
    let mut hints = Vec::new();
    for need in needs {
        if let (Need::Releases { releases, reason, .. }, Some(cuda)) =
            (need, execution.selection.cuda)
        {
            let which = match releases.strip_prefix('<').and_then(|major| major.parse::<u32>().ok())
            {
                Some(major) => format!("CUDA {} or older", major - 1),
                None => format!("CUDA {} or later", releases.trim_start_matches(">=")),
            };
            hints.push(format!(
                "{reason}, which CUDA {cuda} lacks; build with {which}, which `cuda-version` or \
                 CUDALINK_CUDA_VERSION asks for"
            ));
        }
    }
    hints
}

/// Returns the arguments of `exec` that would rerun the command with `further_names` added to its
/// libraries and tools. The arguments are quoted for a shell.
fn exec_arguments(execution: &Execution, further_names: &[&str]) -> String {
    let line = &execution.line;
    let mut words = line.names.clone();
    words.extend(further_names.iter().map(ToString::to_string));

    words.extend(line.target_flags.gpus.iter().map(|gpu| format!("--gpu={gpu}")));
    words.extend(line.target_flags.driver.map(|driver| format!("--driver={driver}")));
    words.extend(line.target_flags.glibc.map(|glibc| format!("--glibc={glibc}")));

    words.extend(["--".to_owned(), line.program_name().to_owned()]);
    words.extend(line.command[1..].iter().map(|word| word.to_string_lossy().into_owned()));
    words.iter().map(|word| shell_word(word)).join(" ")
}

/// Formats the manifest keys that ask for `names`, such as `link = ["cublas"]` and
/// `tools = ["nvcc"]`.
fn table_entries(names: &[&str]) -> String {
    let (tools, libraries): (Vec<&str>, Vec<&str>) =
        names.iter().partition(|name| Tool::from_name(name).is_some());

    [("link", libraries), ("tools", tools)]
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(key, names)| format!("`{key} = {names:?}`"))
        .join(" and ")
}
