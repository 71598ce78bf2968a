//! Reports what is wrong with an image as a whole: a container that would not start, files that
//! were left unchecked, and libraries that waste space.

use super::not_checked::NOT_CHECKED;
use super::permissions::NOT_EXECUTABLE;
use super::portable::BUNDLED_DRIVER;
use super::rule::Rule;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::audit::image_survey::{ImageSurvey, SizedFile, StartProblem, Waste};
use crate::helper::util::files::{name_of, with_slashes};
use crate::helper::util::text::shell_word;
use crate::util::text::{count, some_of};
use itertools::Itertools;
use std::cmp::Reverse;
use std::path::Path;

// `check` takes an image rather than an artifact, so the rule only declares the codes.
pub static RULE: Rule =
    Rule::without_check(&[&BAD_ENTRY_POINT, &UNUSED_LIBRARY, &DUPLICATE_LIBRARY]);

pub static BAD_ENTRY_POINT: Code = Code {
    number: 29,
    name: "bad-entry-point",
    level: "error; a warning if it depends on a script, or for a script that is passed to a shell or Python",
    summary: "A container of the image would not start.",
    explanation: "The image lacks its `Entrypoint` or `Cmd`, what a launcher or script hands \
        on to, a script's interpreter, or its `User`. Or its programs are for another processor. \
        A script that was saved with Windows line ends names an interpreter \
        that does not exist.",
    fix: "Correct the path or the user in the Dockerfile, or copy the file into the image.",
};

pub static UNUSED_LIBRARY: Code = Code {
    number: 30,
    name: "unused-library",
    level: "note",
    summary: "An image holds CUDA libraries that nothing in it is known to load.",
    explanation: "NVIDIA's `runtime` and `devel` images hold the whole toolkit. A library counts \
        as used if a program or extension links it, is known to open it, or names it in its \
        strings. One that only Python code or a build tool uses is listed too.",
    fix: "Start the last stage from a plain base image, and copy in the output of `cargo cudalink \
        bundle`.",
};

pub static DUPLICATE_LIBRARY: Code = Code {
    number: 31,
    name: "duplicate-library",
    level: "note",
    summary: "An image holds a CUDA library more than once.",
    explanation: "`COPY` and `cp -L` turn symlinks into copies, and wheels repeat what the base \
        image has. A file that a later layer deletes or changes, even only by `chmod`, is still \
        downloaded with its own layer.",
    fix: "Keep one copy, and make the others symlinks. Delete or change a file in the step that \
        adds it.",
};

/// A finding names at most this many files, and counts the rest.
const MOST_LISTED: usize = 10;

/// A library that wastes space in the image.
#[derive(Debug)]
struct WastedFile<'i> {
    file: &'i SizedFile,
    /// The identical file that this one repeats, if there is one.
    same_as: Option<&'i Path>,
}

/// Returns the findings about an image as a whole.
pub fn check(image: &ImageSurvey) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(image.start_problems.iter().map(|problem| cannot_start(image, problem)));
    findings.extend(baked_drivers(image));
    findings.extend(other_platforms(image));
    findings.extend(unjudged_files(image));
    findings.extend(wasted_space(image));
    findings
}

fn cannot_start(image: &ImageSurvey, problem: &StartProblem) -> Finding {
    match problem {
        StartProblem::UnknownUser(lack) => {
            bad_entry_point(image, "User", format!("the image's user does not exist: {lack}"))
                .help("create it in the Dockerfile, or give `USER` a number")
        }
        StartProblem::NotFound { command, path_variable } => {
            command_not_found(image, command, path_variable)
        }
        StartProblem::NotExecutable(path) => {
            let path = path.to_string_lossy();
            let message = format!("the container's user has no permission for {path}");
            let help = format!("run `chmod a+rx {}` in the Dockerfile", shell_word(&path));
            Finding::about_file(&NOT_EXECUTABLE, &path, &image.path, message).help(help)
        }
        StartProblem::OtherProcessor { program, arch, platform } => {
            let (program, arch) = (program.to_string_lossy(), arch.name());
            let message = format!("{program} is built for {arch}, and the image is for {platform}");
            bad_entry_point(image, &program, message)
                .help("build the program and the image for one platform")
        }
        StartProblem::UnknownFormat(path) => {
            let path = path.to_string_lossy();
            bad_entry_point(image, &path, format!("{path} is neither a program nor a script"))
                .help("start a script with a line such as `#!/bin/sh`, and no byte-order mark")
        }
        StartProblem::MissingInterpreter { script, interpreter } => {
            missing_interpreter(image, script, interpreter)
        }
        StartProblem::ScriptStops { line, reason, help } => {
            bad_entry_point(image, &line.script, format!("the shell stops at {line}: {reason}"))
                .help(*help)
        }
        StartProblem::SyntaxError(line) => bad_entry_point(
            image,
            &line.script,
            format!("the code from {line} on seems to have a syntax error"),
        )
        .level(Level::Warning)
        .help("check the script with `bash -n`"),
        StartProblem::DependsOn(line, problem) => {
            let mut finding = cannot_start(image, problem).level(Level::Error);
            finding.cannot_tell(&line.to_string());
            finding
        }
        StartProblem::MissingArgument(path) => {
            let message =
                format!("the container runs the script {path}, which is not in the image");
            bad_entry_point(image, path, message)
                .level(Level::Warning)
                .help("copy it into the image, or allow the finding if it is mounted at run time")
        }
    }
}

fn bad_entry_point(image: &ImageSurvey, name: &str, message: String) -> Finding {
    Finding::about_file(&BAD_ENTRY_POINT, name, &image.path, message)
}

fn command_not_found(image: &ImageSurvey, command: &str, path_variable: &str) -> Finding {
    let message = format!("the container starts `{command}`, which does not exist");
    let finding = bad_entry_point(image, command, message);

    if command.contains(' ') {
        finding.help("write each argument as a string of its own")
    } else if command.contains('/') {
        finding
    } else {
        finding.note(format!("its PATH is {}", path_variable.replace('\0', "…")))
    }
}

fn missing_interpreter(image: &ImageSurvey, script: &Path, interpreter: &str) -> Finding {
    let script = script.display();
    let name = interpreter.trim_end_matches('\r');

    if interpreter.ends_with('\r') {
        let message = format!("{script} has Windows line ends, so {name} is not found");
        return bad_entry_point(image, name, message).help("save it with Unix line ends");
    }
    bad_entry_point(image, name, format!("{script} is run by {name}, which is not in the image"))
        .help("install it in the image, or start the program without the script")
}

/// Reports the driver's libraries in the image. They are a warning if the loader can find one.
fn baked_drivers(image: &ImageSurvey) -> Option<Finding> {
    let files: Vec<_> =
        image.baked_drivers.iter().sorted_by_key(|file| !file.is_within_reach).collect();
    let first = files.first()?;

    let listed =
        some_of(files.iter().map(|file| path_in_container(image, &file.path)), MOST_LISTED);
    let message = format!("libraries of NVIDIA's driver are baked into the image: {listed}");
    let finding = Finding::about_file(&BUNDLED_DRIVER, &name_of(&first.path), &image.path, message)
        .help("delete them, or the package that has them; the container runtime injects the host's driver");

    Some(if first.is_within_reach {
        finding
            .level(Level::Warning)
            .note("they may load in place of the host's, or be in the way of the runtime's mounts")
    } else {
        finding.level(Level::Note)
    })
}

/// Warns that only one platform of a multi-platform image was audited.
fn other_platforms(image: &ImageSurvey) -> Option<Finding> {
    let first = image.other_platforms.first()?;
    let message = format!("its images for {} were not checked", image.other_platforms.join(", "));

    let finding = Finding::about_file(&NOT_CHECKED, first, &image.path, message);
    Some(finding.level(Level::Warning).help("audit each platform by itself, with `--target`"))
}

/// Reports the files that use CUDA but were not audited. This is normally a note. It is a warning
/// if one of the files would not load, or if no audited file uses CUDA, because passing the audit
/// then proves little.
fn unjudged_files(image: &ImageSurvey) -> Option<Finding> {
    let name = name_of(&image.unjudged.first()?.path);

    let mut all_paths = Vec::new();
    let mut broken_paths = Vec::new();
    for file in &image.unjudged {
        let path = path_in_container(image, &file.path);
        if !file.would_load {
            broken_paths.push(path.clone());
        }
        all_paths.push(path);
    }

    let listed = some_of(all_paths, MOST_LISTED);
    let message = format!("other files use CUDA, and were not judged: {listed}");
    let finding = Finding::about_file(&NOT_CHECKED, &name, &image.path, message)
        .help("name with `--entry` each one that the container uses");

    if broken_paths.is_empty() {
        return Some(finding.level(if image.judges_cuda { Level::Note } else { Level::Warning }));
    }
    let broken = some_of(broken_paths, MOST_LISTED);
    let note = format!("by themselves, these would not load: {broken}");
    Some(finding.level(Level::Warning).note(note))
}

/// Returns one note for each kind of waste that the image has.
fn wasted_space(image: &ImageSurvey) -> Vec<Finding> {
    let Waste { unused, duplicates, hidden } = &image.waste;
    let unused = unused.iter().map(|file| WastedFile { file, same_as: None });
    let duplicates = duplicates.iter().map(|(file, kept)| WastedFile { file, same_as: Some(kept) });
    let hidden = hidden.iter().map(|file| WastedFile { file, same_as: None });

    let findings = [
        report_cost(image, &UNUSED_LIBRARY, "that nothing is known to load", unused),
        report_cost(image, &DUPLICATE_LIBRARY, "that repeat others", duplicates),
        report_cost(image, &DUPLICATE_LIBRARY, "that later layers delete or replace", hidden),
    ];
    findings.into_iter().flatten().collect()
}

/// Returns a note with the total size of some wasted files, which lists the largest of them.
/// `why_wasted` completes the phrase "CUDA libraries ...".
fn report_cost<'i>(
    image: &ImageSurvey,
    code: &'static Code,
    why_wasted: &str,
    files: impl Iterator<Item = WastedFile<'i>>,
) -> Option<Finding> {
    let files: Vec<WastedFile<'_>> =
        files.sorted_by_key(|wasted| Reverse(wasted.file.size)).collect();
    let largest = name_of(&files.first()?.file.path);

    let total = megabytes(files.iter().map(|wasted| wasted.file.size).sum());
    let message =
        format!("CUDA libraries {why_wasted} cost {total}, in {}", count(files.len(), "file"));
    let mut finding = Finding::about_file(code, &largest, &image.path, message).level(Level::Note);

    for WastedFile { file, same_as } in files.iter().take(MOST_LISTED) {
        let mut note =
            format!("{}: {}", megabytes(file.size), path_in_container(image, &file.path));
        if let Some(kept) = same_as {
            note += &format!(", the same as {}", path_in_container(image, kept));
        }
        finding.notes.push(note);
    }
    if files.len() > MOST_LISTED {
        finding.notes.push(format!("and {} smaller ones", files.len() - MOST_LISTED));
    }
    Some(finding)
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// Turns `image.tar/bin/app` into `/bin/app`.
fn path_in_container(image: &ImageSurvey, path: &Path) -> String {
    format!("/{}", with_slashes(path.strip_prefix(&image.path).unwrap_or(path)))
}
