//! Compiling ahead of time: an object file, with a C header or a Rust module to call it.

mod description;
mod header;
mod interface;
mod names;
mod wrapper;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path};
use std::{env, fmt, fs};

use cotangent_runtime::export::__private::PREFIX;

use self::interface::{Renaming, Side};
use crate::backend::{Object, Word};
use crate::builder::{Built, Ty};
use crate::call::Source;
use crate::contain::contained;
use crate::{Error, ErrorKind, Options, Result};

/// A function on its way to an object file, from [`Traced::export`](crate::Traced::export) or
/// [`Function::export`](crate::model::Function::export). It needs the feature `export`.
///
#[doc = include_str!("../../docs/export.md")]
#[derive(Clone)]
#[must_use]
pub struct Export {
    name: String,
    built: Built,
    options: Options,
    parameters: Parameters,
    argument_names: Vec<(usize, String)>,
    result_names: Vec<Renaming>,
    target: Option<String>,
}

type Parameters = Vec<(String, Ty)>;

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Argument, message)
}

fn write_file(stem: &Path, extension: &str, contents: &[u8]) -> Result<()> {
    let path = stem.with_added_extension(extension);
    let refused = |cause| refusal(format!("cannot write {}: {cause}", path.display()));
    fs::write(&path, contents).map_err(refused)
}

impl Export {
    /// The options have been fitted to the parameters, whose leaves are those of the program.
    pub(crate) fn new(
        name: &str,
        (built, options): (Built, Options),
        parameters: Parameters,
    ) -> Self {
        Self {
            name: names::identifier(name),
            built,
            options,
            parameters,
            argument_names: Vec::new(),
            result_names: Vec::new(),
            target: None,
        }
    }

    /// Compiles for this target triple, such as `aarch64-apple-darwin`. The default is the target of
    /// a build script, or else this machine's.
    pub fn target(mut self, triple: &str) -> Self {
        self.target = Some(triple.into());
        self
    }

    /// Names an argument, counted from 0. The default is a model's own name, or else `argument_0`.
    pub fn name_argument(mut self, argument: usize, name: &str) -> Self {
        self.argument_names.push((argument, name.into()));
        self
    }

    /// Names, for C, the part of the result that these indices of tuples lead to. The default for
    /// `&[1, 0]` is `result_1_0`.
    pub fn name_result(mut self, part: &[usize], name: &str) -> Self {
        self.result_names.push((part.into(), name.into()));
        self
    }

    /// Writes the object file and its C header, at this path with `.o` and `.h` added.
    ///
    /// # Errors
    /// If the function does not compile or calls back into Rust, the target is not supported, or a
    /// file cannot be written.
    pub fn write(&self, stem: impl AsRef<Path>) -> Result<()> {
        let (stem, name) = (stem.as_ref(), &self.name);
        if stem.file_name().is_none() || stem.to_string_lossy().ends_with(path::is_separator) {
            let stem = stem.display();
            return Err(refusal(format!("the path `{stem}` ends in no file name")));
        }
        if format!("{name}_") == PREFIX {
            return Err(refusal(format!("the name `{name}` is the runtime's own")));
        }
        let host = target_lexicon::HOST.to_string();
        let target = self.target.as_ref().unwrap_or(&host);
        let (_, [arguments, result]) = self.interface()?;
        let object = self.compile(target, [&arguments, &result], |mut object, description| {
            let description = object.words(description);
            for (own, callee, parameters) in header::FUNCTIONS {
                object.forward(&format!("{name}_{own}"), callee, None, parameters)?;
            }
            object.forward(&format!("{name}_call"), "call", Some(description), 3)?;
            object.finish()
        })?;
        let header = header::header(name, target, &arguments, &result);
        write_file(stem, "o", &object)?;
        write_file(stem, "h", header.as_bytes())
    }

    /// In a build script: writes the module `NAME.rs` to `OUT_DIR`, and has Cargo link its code.
    ///
    /// # Errors
    /// As for [`write`](Self::write), and outside a build script.
    pub fn build(&self) -> Result<()> {
        let variable = |name: &str| {
            let message = format!("`Export::build` is for build scripts, and `{name}` is not set");
            env::var_os(name).ok_or_else(|| refusal(message))
        };
        let folder = variable("OUT_DIR")?;
        let folder = Path::new(&folder);
        let target = match &self.target {
            Some(target) => target.clone(),
            None => variable("TARGET")?.to_string_lossy().into(),
        };
        let (parameters, [arguments, result]) = self.interface()?;

        // Other packages may export a function of the same name.
        let mut hasher = DefaultHasher::new();
        let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(env::var_os);
        (package, &parameters, &self.built.result).hash(&mut hasher);
        let symbol = format!("cotangent_{}_{:016x}", self.name, hasher.finish());

        let library = self.compile(&target, [&arguments, &result], |mut object, words| {
            object.publish(&symbol, words)?;
            object.finish_as_library(&symbol)
        })?;
        let names: Vec<_> = parameters.iter().map(|(name, _)| name.as_str()).collect();
        let module = wrapper::wrapper(&self.name, &symbol, &names, &arguments, &result);
        write_file(&folder.join(format!("lib{symbol}")), "a", &library)?;
        write_file(&folder.join(&self.name), "rs", module.as_bytes())?;
        // The module names the library itself: Cargo would give it to one target of the package alone.
        println!("cargo::rustc-link-search=native={}", folder.display());
        Ok(())
    }

    /// The named parameters, and the leaves of the arguments and of the result.
    fn interface(&self) -> Result<(Parameters, [Side; 2])> {
        let mut parameters = self.parameters.clone();
        for (argument, name) in &self.argument_names {
            let missing = || refusal(format!("there is no argument {argument} to name `{name}`"));
            parameters.get_mut(*argument).ok_or_else(missing)?.0 = name.clone();
        }
        for (path, name) in &self.result_names {
            let found = path.iter().try_fold(&self.built.result, |ty, &k| match ty {
                Ty::Tuple(parts) => parts.get(k),
                _ => None,
            });
            let ty = &self.built.result;
            let missing = || format!("the result `{ty}` has no part {path:?} to name `{name}`");
            found.ok_or_else(|| refusal(missing()))?;
        }
        let result = [("result".into(), self.built.result.clone())];
        let sides = [
            Side::new(&parameters, &[]),
            Side::new(&result, &self.result_names),
        ];
        Ok((parameters, sides))
    }

    /// The file that `finish` makes of the code and the words of its description.
    fn compile(
        &self,
        target: &str,
        sides: [&Side; 2],
        finish: impl FnOnce(Object, &[Word]) -> Result<Vec<u8>> + Send,
    ) -> Result<Vec<u8>> {
        let (mut settings, threads) = self.options.for_export()?;
        let Built {
            program, locations, ..
        } = self.built.clone();
        let source = Source::new(program, locations, &self.options)?;
        contained(|| {
            let mut object = Object::new(target, &self.name)?;
            object.restrict(&mut settings);
            let words = description::describe(&mut object, &source, (&settings, threads), sides)?;
            finish(object, &words)
        })
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Export")
            .field("name", &self.name)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}
