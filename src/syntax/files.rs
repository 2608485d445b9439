//! A model file and the files that it uses, as the origin of locations and errors.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lex::{Lexer, Token};
use crate::error::{Error, ErrorKind, Location, Result, Source};
use crate::limits;

/// Gives the text of a file.
pub type Read<'a> = &'a mut dyn FnMut(&Path) -> io::Result<String>;

/// A range of bytes in one of the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub(super) file: u32,
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    pub(super) fn to(self, last: Self) -> Self {
        Self {
            end: last.end,
            ..self
        }
    }
}

#[derive(Default)]
pub struct Files {
    sources: Vec<Arc<Source>>,
    /// Each file comes after those that it uses, so the model's own is last.
    pub order: Vec<u32>,
    /// The file that the string after each `use` names.
    pub used: FxHashMap<Span, u32>,
}

impl Files {
    /// A file that has no path, and so can use none.
    pub fn of_text(name: &str, text: &str) -> Result<Self> {
        let mut files = Self::default();
        files.order = vec![files.add(name.into(), text)?];
        Ok(files)
    }

    pub fn load(path: &Path, read: Read) -> Result<Self> {
        let mut loader = Loader {
            files: Self::default(),
            read,
            known: FxHashMap::default(),
            open: Vec::new(),
        };
        loader.load(path, None)?;
        Ok(loader.files)
    }

    fn add(&mut self, name: String, text: &str) -> Result<u32> {
        let sizes = self.sources.iter().map(|source| source.text.len());
        let (size, limit) = (sizes.sum::<usize>() + text.len(), limits::SOURCE_BYTES);
        if size > limit {
            let message = match self.sources.first() {
                None => format!("{name} is too large: it has {size} bytes"),
                Some(model) => format!(
                    "{} is too large: with {name} it has {size} bytes",
                    model.name
                ),
            };
            let message = format!("{message}, and the limit is {limit}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).into();
        self.sources.push(Arc::new(Source { name, text }));
        Ok(self.sources.len() as u32 - 1)
    }

    pub fn source(&self, file: u32) -> &Source {
        &self.sources[file as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        &self.source(span.file).text[span.start as usize..span.end as usize]
    }

    pub fn location(&self, span: Span) -> Location {
        let source = self.sources[span.file as usize].clone();
        Location::Model(source, span.start as usize..span.end as usize)
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Program, message).at(self.location(span))
    }

    pub fn past_limit(&self, span: Span, problem: &str, limit: usize) -> Error {
        let message = format!("{problem}: the limit is {limit}");
        Error::new(ErrorKind::Limit, message).at(self.location(span))
    }

    /// The string after each `use`. The parser reports a bad token, or a `use` out of place.
    fn uses(&self, file: u32) -> Vec<(String, Span)> {
        let (mut lexer, mut follows_use, mut uses) = (Lexer::new(self, file), false, Vec::new());
        while let Ok((token, span)) = lexer.next() {
            match token {
                Token::End => break,
                Token::Text(path) if follows_use => uses.push((path, span)),
                _ => {}
            }
            follows_use = self.text(span) == "use";
        }
        uses
    }
}

struct Loader<'a> {
    files: Files,
    read: Read<'a>,
    /// By canonical path, so that a file is read once however it is named.
    known: FxHashMap<PathBuf, u32>,
    /// The files whose uses are being read, outermost first.
    open: Vec<u32>,
}

impl Loader<'_> {
    /// `site` is the string that names the file, unless it is the model's own.
    fn load(&mut self, path: &Path, site: Option<Span>) -> Result<u32> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some(site) = site {
            if let Some(&file) = self.known.get(&identity) {
                return self.unless_open(file, site);
            }
            if self.known.len() > limits::USED_FILES {
                let problem = "the model uses too many files";
                return Err(self.files.past_limit(site, problem, limits::USED_FILES));
            }
        }
        let name = path.display().to_string();
        let text = (self.read)(path).map_err(|cause| {
            let message = format!("cannot read {name}: {cause}");
            match site {
                Some(site) => self.files.error(site, message),
                None => Error::new(ErrorKind::Argument, message),
            }
        })?;
        let file = self.files.add(name, &text)?;
        self.known.insert(identity, file);
        self.open.push(file);
        for (used, site) in self.files.uses(file) {
            let used = self.load(&path.parent().unwrap_or(path).join(used), Some(site))?;
            self.files.used.insert(site, used);
        }
        self.files.order.extend(self.open.pop());
        Ok(file)
    }

    fn unless_open(&self, file: u32, site: Span) -> Result<u32> {
        let Some(first) = self.open.iter().position(|&open| open == file) else {
            return Ok(file);
        };
        let name = |&file: &u32| self.files.source(file).name.as_str();
        let rest: Vec<_> = self.open[first + 1..]
            .iter()
            .chain([&file])
            .map(name)
            .collect();
        let (first, rest) = (name(&file), rest.join(", which uses "));
        let message = format!("`use` goes in a cycle: {first} uses {rest}");
        Err(self.files.error(site, message))
    }
}
