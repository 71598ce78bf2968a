//! Archives and Debian packages that the real tools wrote.

use crate::prelude::*;

/// Makes `stage/usr/bin/app`, which needs `libf.so.1` in a directory of `stage`.
fn stage(sandbox: &Sandbox, library_dir: &str, flags: &[&str]) {
    fs::remove_dir_all(sandbox.path("stage")).ok();
    let library = sandbox.cc().library(&format!("stage/{library_dir}/libf.so.1"), DEFINE_F, &[]);
    sandbox.cc().program("stage/usr/bin/app", CALL_F, &[&[text(&library)], flags].concat());
}

fn build(sandbox: &Sandbox, depends: &str, compression: &str) -> PathBuf {
    let fields =
        "Package: app\nVersion: 1\nArchitecture: amd64\nMaintainer: none\nDescription: app";
    sandbox.write("stage/DEBIAN/control", format!("{fields}\nDepends: {depends}\n"));
    let arguments = ["--root-owner-group", "-Z", compression, "--build", "stage", "app.deb"];
    sandbox.command("dpkg-deb").args(arguments).run().ok();
    sandbox.path("app.deb")
}

/// Unpacks the package into a small root as dpkg would, and runs its program there.
fn runs_once_installed(sandbox: &Sandbox, runs_ldconfig: bool) -> bool {
    let ldconfig = if runs_ldconfig { "/sbin/ldconfig -r installed" } else { ":" };
    let script = format!(
        "rm -rf installed; cp -a image installed
        dpkg-deb --fsys-tarfile app.deb | tar -x --keep-directory-symlink -C installed
        {ldconfig}; unshare --root=installed /usr/bin/app"
    );
    sandbox.command("unshare").args(["--map-root-user", "sh", "-ec", &script]).run().code == Some(0)
}

#[test]
fn a_package_is_judged_as_installed() {
    let sandbox = Sandbox::new();
    minimal_root(&sandbox);
    sandbox.write("image/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n");
    symlink("usr/lib", &sandbox.path("image/merged"));
    fs::create_dir_all(sandbox.path("image/usr/lib")).unwrap();

    let own_path = rpath("/opt/app");
    for (dir, flags, has_trigger, loads) in [
        ("usr/lib", &[][..], false, true),
        ("merged", &[], false, true),
        ("opt/app", &[&*own_path], false, true),
        ("opt/app", &[], false, false),
        ("opt/app", &[], true, true),
    ] {
        stage(&sandbox, dir, flags);
        sandbox.write("stage/etc/ld.so.conf.d/app.conf", "/opt/app\n");
        if has_trigger {
            sandbox.write("stage/DEBIAN/triggers", "activate-noawait ldconfig\n");
        }

        let deb = build(&sandbox, "libc6", "gzip");
        let audit = sandbox.audit(&deb, &["--sysroot=image", "--portable"]);
        assert_eq!(
            (runs_once_installed(&sandbox, has_trigger), audit.passed()),
            (loads, loads),
            "{dir}: {:#}",
            audit.0
        );
    }
}

#[test]
fn a_library_of_an_absent_dependency_is_not_checked() {
    let sandbox = Sandbox::new();
    stage(&sandbox, "usr/lib", &[]);
    for compression in ["none", "xz", "zstd"] {
        let deb = build(&sandbox, "libc6", compression);
        sandbox.audit(&deb, &[]).is_clean().loads("libf", &deb.join("usr/lib"));
    }

    fs::remove_dir_all(sandbox.path("stage/usr/lib")).unwrap();
    sandbox.audit(&build(&sandbox, "libc6, libf1 (>= 1)", "xz"), &[]).is(&["warning[not-checked]"]);
    sandbox.audit(&build(&sandbox, "libc6, other", "xz"), &[]).is(&["warning[not-checked]"]);
    sandbox
        .audit(&build(&sandbox, "libc6, other | awk", "xz"), &[])
        .is(&["error[missing-library]"]);

    stage(&sandbox, "opt/app", &[]);
    sandbox.audit(&build(&sandbox, "libc6, other", "xz"), &[]).is(&["error[missing-library]"]);
}

#[test]
fn a_package_may_use_only_what_its_dependencies_install() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("own/libf.so.1", DEFINE_F, &[]);
    sandbox.cc().program(
        "stage/usr/bin/app",
        CALL_F,
        &[text(&library), &rpath(sandbox.path("own"))],
    );
    let deb = build(&sandbox, "vendor-sdk", "gzip");

    // This machine's dpkg is replaced by one that has installed `vendor-sdk` and `vendor-libs`.
    let records = "Package: vendor-sdk\nStatus: install ok installed\nDepends: vendor-libs\n\n\
                   Package: vendor-libs\nStatus: install ok installed\n";
    sandbox.write("dpkg/status", records);
    let audit = |installed: &str| {
        sandbox.write("dpkg/info/vendor-libs:amd64.list", installed);
        let script = "mount --bind dpkg /var/lib/dpkg; exec \"$0\" audit \"$1\"";
        sandbox
            .command("unshare")
            .args(["-rm", "sh", "-ec", script, text(cudalink_tests::cli()), text(&deb)])
            .run()
    };
    audit(text(&library)).ok().never_says("not-checked");
    audit("/usr/share/doc").exits(1).prints("not-portable");
}

#[test]
fn archives_of_tar_and_zip() {
    let sandbox = Sandbox::new();
    let long_name = "long".repeat(40);
    stage(&sandbox, &long_name, &[&rpath(format!("$ORIGIN/../../{long_name}"))]);

    for command in [
        "tar -cJf a stage",
        "tar --zstd --format=pax --xattrs -cf a stage",
        "truncate -s 50M stage/hole; tar --sparse -czf a stage",
        "tar --sparse -cf a stage",
        "rm stage/hole; tar --label release -cf a stage",
        "tar --label release -czf a stage",
        "tar -c stage | zstd -q --long=31 > a",
        "tar -c stage | xz --lzma2=dict=512M,mf=hc3 > a",
        "zip -qry a.zip stage; mv a.zip a",
    ] {
        sandbox.command("sh").args(["-ec", command]).run().ok();
        sandbox
            .audit(&sandbox.path("a"), &["--portable"])
            .is_clean()
            .loads("libf", &sandbox.path("a"));
    }
}

#[test]
fn an_old_tar_is_read_and_a_zip_with_bzip2_is_named() {
    let sandbox = Sandbox::new();
    stage(&sandbox, "usr/lib", &[&rpath("$ORIGIN/../lib")]);
    let script = "tar --format=v7 -cf old stage; zip -qr -Z bzip2 a.zip stage";
    sandbox.command("sh").args(["-ec", script]).run().ok();

    sandbox.audit(&sandbox.path("old"), &[]).is_clean();
    sandbox.cudalink(&["audit", "a.zip"]).refuses(2, "with bzip2").never_says("damaged");
}
