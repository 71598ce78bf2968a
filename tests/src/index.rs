//! A package index on this machine, which serves stand-ins for NVIDIA's wheels and can misbehave.

use crate::Sandbox;
use crate::stand_ins::StandIn;
use sha2::{Digest, Sha256, Sha512};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// A server for the sandbox's directory `served`.
#[derive(Clone)]
pub struct Index {
    /// The server's address. The wheels are below `/simple`.
    pub url: String,
    dir: PathBuf,
    state: Arc<Mutex<State>>,
}

/// Which hash of each file the index tells.
#[derive(Clone, Copy, Default)]
pub enum Hashes {
    #[default]
    Sha256,
    Sha512,
    Absent,
}

#[derive(Default)]
struct State {
    /// A path that contains this text gets this status.
    failure: Option<(String, u16)>,
    hashes: Hashes,
    /// The value that the `Authorization` header must have.
    login: Option<String>,
}

impl Index {
    /// Starts a server that runs until the tests end.
    pub fn start(sandbox: &Sandbox) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let index = Self { url, dir: sandbox.path("served"), state: Arc::default() };

        let server = index.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let server = server.clone();
                // A client may hang up early.
                std::thread::spawn(move || server.answer(connection).ok());
            }
        });
        index
    }

    /// Publishes a stand-in for the runtime, with a `cuda-toolkit` of that release which asks for it.
    pub fn publish(&self, runtime: &StandIn) {
        let StandIn { package, version, .. } = runtime;
        let mut members = Vec::new();
        collect_files(&runtime.site(), "nvidia", &mut members);
        let include =
            members.iter().find_map(|(name, _)| name.strip_suffix("cuda.h")).unwrap().to_owned();
        members.extend(
            ["crt/host_config.h", "nv/target"].map(|name| (format!("{include}{name}"), Vec::new())),
        );
        self.write_wheel(package, version, "", members);

        let release = format!("{}.0", version.rsplit_once('.').unwrap().0);
        let requires = format!("Requires-Dist: {package}=={version}\n");
        self.write_wheel("cuda_toolkit", &release, &requires, Vec::new());
    }

    /// Answers with `status` from now on where a path contains `text`.
    pub fn fail(&self, text: &str, status: u16) {
        self.state.lock().unwrap().failure = Some((text.to_owned(), status));
    }

    /// Tells these hashes from now on.
    pub fn tell(&self, hashes: Hashes) {
        self.state.lock().unwrap().hashes = hashes;
    }

    /// Serves only the user `u` with the password `p` from now on.
    pub fn demand_login(&self) {
        self.state.lock().unwrap().login = Some("Basic dTpw".to_owned());
    }

    fn write_wheel(
        &self,
        package: &str,
        version: &str,
        requires: &str,
        mut members: Vec<(String, Vec<u8>)>,
    ) {
        let info = format!("{package}-{version}.dist-info");
        let record: String = members.iter().map(|(name, _)| format!("{name},,\n")).collect();
        let metadata =
            format!("Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n{requires}");
        let wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".to_owned();
        for (name, text) in [("METADATA", metadata), ("WHEEL", wheel), ("RECORD", record)] {
            members.push((format!("{info}/{name}"), text.into()));
        }

        let dir = self.dir.join("simple").join(package.replace('_', "-"));
        fs::create_dir_all(&dir).unwrap();
        let path = dir.join(format!("{package}-{version}-py3-none-any.whl"));
        let mut archive = ZipWriter::new(File::create(path).unwrap());
        for (name, content) in members {
            archive.start_file(name, SimpleFileOptions::default()).unwrap();
            archive.write_all(&content).unwrap();
        }
        archive.finish().unwrap();
    }

    fn answer(&self, mut connection: TcpStream) -> std::io::Result<()> {
        let lines = BufReader::new(&connection).lines().map_while(Result::ok);
        let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };

        let (status, body) = self.content_for(path, &request);
        let head = "Content-Type: text/html\r\nConnection: close\r\nWWW-Authenticate: Basic";
        write!(
            connection,
            "HTTP/1.1 {status} Status\r\n{head}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )?;
        if request[0].starts_with("GET") {
            connection.write_all(&body)?;
        }
        Ok(())
    }

    fn content_for(&self, path: &str, request: &[String]) -> (u16, Vec<u8>) {
        let state = self.state.lock().unwrap();
        if let Some((_, status)) = state.failure.as_ref().filter(|(text, _)| path.contains(text)) {
            return (*status, Vec::new());
        }
        if state
            .login
            .as_ref()
            .is_some_and(|login| !request.iter().any(|line| line.ends_with(login)))
        {
            return (401, Vec::new());
        }

        let file = self.dir.join(path.trim_start_matches('/'));
        let Ok(entries) = file.read_dir() else {
            return fs::read(file).map_or((404, Vec::new()), |content| (200, content));
        };
        let mut page = "<!DOCTYPE html>".to_owned();
        for entry in entries.flatten() {
            let content = fs::read(entry.path()).unwrap();
            let fragment = match state.hashes {
                Hashes::Sha256 => format!("#sha256={}", hex(&Sha256::digest(content))),
                Hashes::Sha512 => format!("#sha512={}", hex(&Sha512::digest(content))),
                Hashes::Absent => String::new(),
            };
            page += &format!(r#"<a href="{0}{fragment}">{0}</a>"#, entry.file_name().display());
        }
        (200, page.into())
    }
}

/// Adds each file below `site/relative` to `files`, with its path from `site`.
fn collect_files(site: &Path, relative: &str, files: &mut Vec<(String, Vec<u8>)>) {
    let path = site.join(relative);
    let Ok(entries) = path.read_dir() else {
        return files.push((relative.to_owned(), fs::read(path).unwrap()));
    };
    for entry in entries.flatten() {
        collect_files(site, &format!("{relative}/{}", entry.file_name().display()), files);
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
