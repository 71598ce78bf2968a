//! `not-portable` and `bundled-driver`.

use crate::audit::vendor::is_driver_file;
use crate::audit::{Case, Finding, is_system_library};
use crate::loader::ObjectId;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let (process, files) = (&case.process, case.process.files());
    if !case.subject.policy.portable {
        return Vec::new();
    }
    let mut findings = Vec::new();
    let mut travels = vec![false; process.objects.len()];
    for (index, loaded) in process.objects_with_ids() {
        let name = process.name_of(index);
        let requester = loaded.request.map(|request| process.requests[request].requester);
        let by_origin = case.found_via(index).is_some_and(|(_, by_origin)| by_origin);
        // A wheel's neighbours are installed with it.
        let dir = case.subject.dir.as_ref().filter(|_| case.subject.wheel.is_none());
        let is_inside = dir.is_none_or(|dir| files.real(&loaded.path).starts_with(files.real(dir)));
        let requester_travels = requester.is_none_or(|requester| travels[requester.index()]);
        travels[index.index()] =
            index == ObjectId::ROOT || (requester_travels && by_origin && is_inside);
        let is_driver = is_driver_file(&loaded.object);
        if is_driver && (travels[index.index()] || requester_travels && by_origin) {
            let message = format!(
                "{} is a copy of the NVIDIA driver, which must match the kernel of the machine that runs it",
                case.display_path(index)
            );
            findings.push(case.finding(&super::BUNDLED_DRIVER, index, &name, message));
        } else if !travels[index.index()]
            && requester_travels
            && !is_driver
            && !is_system_library(&name)
        {
            let how = match case.found_via(index) {
                _ if by_origin => "outside the audited directory",
                _ if case.is_from_system(index) => "which other systems may lack",
                _ => "by a path that does not move with the program",
            };
            findings.push(case.finding(
                &super::NOT_PORTABLE,
                index,
                &name,
                format!("{name} loads from {}, {how}", case.display_path(index)),
            ));
        }
    }
    findings
}
