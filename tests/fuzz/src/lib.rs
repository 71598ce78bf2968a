//! Drives each parser over arbitrary bytes. The seeded property tests use these functions too.

use cargo_cudalink::audit::contents::{cxx, fatbin, gpu_code, notes};
use cargo_cudalink::loader::ld_cache::Cache;
use cargo_cudalink::loader::{Object, pe_imports};
use cudalink_build::Version;
use cudalink_build::internal::binary::{Binary, Bytes, tag};
use cudalink_build::internal::catalog::FileName;
use cudalink_build::internal::config::tree::{self, Data, Node};
use cudalink_build::internal::gpu::Gpu;
use cudalink_build::internal::kernels::signature;
use cudalink_build::internal::version::Requirement;
use toml_edit::{Item, Value};

fn object(data: &[u8]) -> Option<Object> {
    let object = Object::new(Binary::parse(Bytes::Owned(data.to_vec())).ok()?, Default::default());
    let _ = (
        object.is_loadable(),
        object.is_static(),
        object.binary.needed(),
        object.search_path().count(),
    );
    let _ = (
        object.imported_names(),
        object.mentions("x"),
        gpu_code::linked(&object),
        gpu_code::embedded(&object),
    );
    object
        .exported_names()
        .iter()
        .take(64)
        .for_each(|name| _ = object.exports(&String::from_utf8_lossy(name)));
    Some(object)
}

pub fn elf(data: &[u8]) {
    let Some(object) = object(data) else { return };
    let Some(elf) = object.elf() else { return };
    let needed = elf.dynamic.iter().filter(|(tag, _)| *tag == tag::NEEDED).count();
    assert_eq!(object.binary.needed().len(), needed, "a dependency was dropped in silence");
    for import in object.imports().iter().take(64) {
        object.provides(import.name, import.version.map(|(version, _)| version));
    }
    object.version_needs().iter().take(4).for_each(|need| _ = object.symbols_needing(need));
    let _ = (
        object.relocated_symbols(),
        notes::declared_loads(&object.binary),
        elf.version_definitions(),
    );
    cxx::Census::default().add(&object, &[]);
}

pub fn pe(data: &[u8]) {
    let Some(object) = object(data) else { return };
    let Some(pe) = object.pe() else { return };
    let _ = notes::declared_loads(&object.binary);
    let functions = pe_imports::imports(pe).into_iter().flat_map(|dll| dll.functions).take(64);
    functions
        .chain((0..4).map(pe_imports::Function::Ordinal))
        .for_each(|function| _ = pe_imports::export(pe, function));
}

pub fn ld_cache(data: &[u8]) {
    let Some(cache) = Cache::parse(Bytes::Owned(data.to_vec())) else { return };
    for name in ["libc.so.6", "libz.so.1", "", "99999999999999999999999"] {
        let path = cache.lookup(name.as_bytes(), &[0x303, 1], || &["x86-64-v2"]);
        assert!(path.is_none_or(|path| path.len() < data.len()));
    }
}

pub fn fatbin(data: &[u8]) {
    assert!(fatbin::container(data).is_none_or(|(_, len)| (16..=data.len()).contains(&len)));
    let device = Gpu::parse("sm_90").unwrap();
    fatbin::section(data)
        .iter()
        .flatten()
        .flatten()
        .for_each(|code| _ = (code.runs_on(device), code.to_string()));
}

pub fn signatures(data: &[u8]) {
    let source = String::from_utf8_lossy(data);
    let lines = signature::functions(&source, data.len().is_multiple_of(2)).map_or_else(
        |(line, _)| vec![line],
        |all| all.iter().map(|function| function.line).collect(),
    );
    assert!(lines.iter().all(|line| (1..=source.split('\n').count()).contains(line)));
}

pub fn versions(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let _ = (Version::leading(&text), FileName::parse(&text).map(|name| name.family()));
    if let Ok(gpu) = Gpu::parse(&text) {
        assert_eq!(Gpu::parse(&gpu.to_string()).unwrap(), gpu);
    }
    if let Ok(requirement) = Requirement::parse(&text) {
        assert_eq!(Requirement::parse(&requirement.to_string()).unwrap(), requirement);
        let _ = (requirement.for_pip(), requirement.check(Version::new(&[12, 9])));
    }
}

/// What toml_edit accepts must give the same tree.
pub fn manifest(data: &[u8]) {
    fn is_same(node: &Node, item: &Item) -> bool {
        let all = |nodes: &[Node], items: Vec<Item>| {
            nodes.len() == items.len() && nodes.iter().zip(&items).all(|(a, b)| is_same(a, b))
        };
        match (&node.data, item, item.as_table_like()) {
            (Data::Table(nodes), _, Some(table)) => {
                nodes.len() == table.len()
                    && nodes
                        .iter()
                        .all(|node| table.get(&node.key).is_some_and(|item| is_same(node, item)))
            }
            (Data::List(nodes), Item::ArrayOfTables(tables), _) => {
                all(nodes, tables.iter().cloned().map(Item::Table).collect())
            }
            (Data::List(nodes), Item::Value(Value::Array(values)), _) => {
                all(nodes, values.iter().cloned().map(Item::Value).collect())
            }
            (Data::Scalar(_, text), Item::Value(value), None) => {
                !value.is_array() && value.as_str().is_none_or(|own| own == text)
            }
            _ => false,
        }
    }
    let text = String::from_utf8_lossy(data);
    let ours = tree::parse(&text);
    if let Ok(document) = text.parse::<toml_edit::DocumentMut>() {
        assert!(ours.is_ok_and(|root| is_same(&root, document.as_item())), "{text}");
    }
}
