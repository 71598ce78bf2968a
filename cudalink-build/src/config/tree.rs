//! A TOML document as a tree. The `toml` crate would build one, but makes every user wait longer.
//!
//! The syntax is checked. Repeated keys are not, since cargo refuses them before we see the file.

use toml_parser::decoder::ScalarKind;
use toml_parser::parser::{Event, EventKind, RecursionGuard, parse_document};
use toml_parser::{ParseError, Source};

const MAX_NESTING: u32 = 80;

#[derive(Debug)]
pub struct Node {
    /// The items of a list have the list's.
    pub key: String,
    /// Its offset in the text.
    pub at: usize,
    pub data: Data,
}

#[derive(Debug)]
pub enum Data {
    /// As decoded, except that a number keeps its digits: `12.10` stays `12.10`.
    Scalar(ScalarKind, String),
    List(Vec<Node>),
    Table(Vec<Node>),
}

/// An offset, and what is wrong there.
type Fault = (usize, String);

pub fn parse(text: &str) -> Result<Node, Fault> {
    let source = Source::new(text);
    let (mut events, mut error) = (Vec::<Event>::new(), None);
    let mut guarded = RecursionGuard::new(&mut events, MAX_NESTING);
    parse_document(&source.lex().into_vec(), &mut guarded, &mut error);
    let mut reader = Reader { source, events: events.iter(), error };
    let mut root = Node { key: String::new(), at: 0, data: Data::Table(Vec::new()) };
    if reader.error.is_none() {
        reader.fill(&mut root)?;
    }
    match reader.error {
        Some(error) => {
            Err((error.unexpected().map_or(0, |span| span.start()), error.description().to_owned()))
        }
        None => Ok(root),
    }
}

#[derive(Debug)]
struct Reader<'a> {
    source: Source<'a>,
    events: std::slice::Iter<'a, Event>,
    error: Option<ParseError>,
}

impl Reader<'_> {
    /// Reads up to the end of a list, of an inline table, or of the document.
    fn fill(&mut self, container: &mut Node) -> Result<(), Fault> {
        // The keys of the last header, and those of what is being read.
        let (mut header, mut keys) = (Vec::new(), Vec::new());
        while let Some(event) = self.events.next() {
            let (at, mut text) = (event.span().start(), String::new());
            let data = match (event.kind(), self.source.get(event)) {
                (EventKind::ArrayClose | EventKind::InlineTableClose, _) => break,
                (EventKind::SimpleKey, _) if keys.len() == MAX_NESTING as usize => {
                    return Err((at, "the key has too many parts".to_owned()));
                }
                (EventKind::SimpleKey, Some(raw)) => {
                    raw.decode_key(&mut text, &mut self.error);
                    keys.push(text);
                    continue;
                }
                (kind @ (EventKind::StdTableClose | EventKind::ArrayTableClose), _) => {
                    header = std::mem::take(&mut keys);
                    open_table(container, &header, kind == EventKind::ArrayTableClose, at)?;
                    continue;
                }
                (EventKind::Scalar, Some(raw)) => {
                    Data::Scalar(raw.decode_scalar(&mut text, &mut self.error), text)
                }
                (EventKind::ArrayOpen, _) => Data::List(Vec::new()),
                (EventKind::InlineTableOpen, _) => Data::Table(Vec::new()),
                _ => continue,
            };
            let mut node = Node { key: keys.pop().unwrap_or(container.key.clone()), at, data };
            if event.kind() != EventKind::Scalar {
                self.fill(&mut node)?;
            }
            let table = descend(container, &header, at)?;
            descend(table, &std::mem::take(&mut keys), at)?.children(at)?.push(node);
        }
        Ok(())
    }
}

impl Node {
    fn children(&mut self, at: usize) -> Result<&mut Vec<Node>, Fault> {
        match &mut self.data {
            Data::List(nodes) | Data::Table(nodes) => Ok(nodes),
            Data::Scalar(..) => Err((at, format!("`{}` is not a table", self.key))),
        }
    }

    /// The entry under `key`, which starts as `empty` if it is new.
    fn entry(&mut self, key: &str, empty: Data, at: usize) -> Result<&mut Node, Fault> {
        let nodes = self.children(at)?;
        let place = nodes.iter().position(|node| node.key == key).unwrap_or(nodes.len());
        if place == nodes.len() {
            nodes.push(Node { key: key.to_owned(), at, data: empty });
        }
        Ok(&mut nodes[place])
    }
}

/// `[keys]`, or with `is_listed` a further `[[keys]]`.
fn open_table(root: &mut Node, keys: &[String], is_listed: bool, at: usize) -> Result<(), Fault> {
    let Some((key, parents)) = keys.split_last().filter(|_| is_listed) else {
        return descend(root, keys, at).map(drop);
    };
    let list = descend(root, parents, at)?.entry(key, Data::List(Vec::new()), at)?;
    list.children(at)?.push(Node { key: key.clone(), at, data: Data::Table(Vec::new()) });
    Ok(())
}

/// In a list of tables, a key leads to the last.
fn descend<'n>(mut node: &'n mut Node, keys: &[String], at: usize) -> Result<&'n mut Node, Fault> {
    for key in keys {
        node = node.entry(key, Data::Table(Vec::new()), at)?;
        if matches!(node.data, Data::List(_)) {
            node = node.children(at)?.last_mut().ok_or((at, format!("`{key}` is not a table")))?;
        }
    }
    Ok(node)
}
