//! Gathers a function's arguments from the sources given with `--data`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use cotangent::model::{Function, Parameter, Value};
use encoding_rs::UTF_8;
use jiter::JsonValue;
use zip::ZipArchive;

use crate::{Result, json, numpy};

/// By parameter, with its source. A value that does not fit is an error only if no later source replaces it.
type Found = HashMap<String, (Result<Value>, String)>;

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

/// UTF-8, or UTF-16 after a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|cause| unreadable(path, cause))?;
    match UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(unreadable(
            path,
            format!("it is not valid {}; save it as UTF-8", encoding.name()),
        )
        .into()),
    }
}

pub fn read(function: &Function, sources: &[String]) -> Result<Vec<Value>> {
    let (parameters, mut found) = (function.parameters(), Found::new());
    for source in sources {
        let path = Path::new(source);
        let extension = path
            .extension()
            .map(|extension| extension.to_ascii_lowercase());
        match extension.as_ref().and_then(|extension| extension.to_str()) {
            _ if source.starts_with('{') => read_json("--data", source, parameters, &mut found)?,
            Some("npz") if source.contains('=') && !path.exists() => {
                let cure = "an .npz file names its own arrays, so give it with no `NAME=`";
                return Err(unreadable(path, cure).into());
            }
            Some("npz") => read_npz(path, parameters, &mut found)?,
            Some("npy") => read_npy(source, parameters, &mut found)?,
            _ => read_json(source, &read_text(path)?, parameters, &mut found)?,
        }
    }
    let argument = |Parameter {
                        name, ty, location, ..
                    }: &Parameter| {
        match found.remove(name) {
            Some((Ok(value), _)) => Ok(value),
            Some((Err(problem), origin)) => Err(format!("bad data for the parameter `{name}`: {problem}\n --> {location}\n  = read from {origin}").into()),
            None => Err(format!("missing data for the parameter `{name}`, of type `{ty}`: give it with `--data`\n --> {location}").into()),
        }
    };
    parameters.iter().map(argument).collect()
}

fn note(found: &mut Found, name: &str, origin: &str, value: Result<Value>) {
    found.insert(name.into(), (value, origin.into()));
}

fn read_json(origin: &str, text: &str, parameters: &[Parameter], found: &mut Found) -> Result<()> {
    let document = json::parse(origin, text)?;
    let JsonValue::Object(entries) = document else {
        let found = json::describe(&document);
        return Err(format!(
            "expected a JSON object keyed by parameter name, found {found}\n --> {origin}"
        )
        .into());
    };
    for Parameter { name, ty, .. } in parameters {
        if let Some((_, entry)) = entries.iter().rfind(|(key, _)| key == name) {
            note(found, name, origin, json::read(name, ty, entry));
        }
    }
    Ok(())
}

fn open(path: &Path) -> Result<BufReader<File>> {
    Ok(BufReader::new(
        File::open(path).map_err(|cause| unreadable(path, cause))?,
    ))
}

fn read_npz(path: &Path, parameters: &[Parameter], found: &mut Found) -> Result<()> {
    let mut archive = ZipArchive::new(open(path)?).map_err(|cause| unreadable(path, cause))?;
    // No checksum covers the names, but each is stored twice.
    archive
        .validate_header_consistency()
        .map_err(|cause| unreadable(path, cause))?;
    for Parameter { name, ty, .. } in parameters {
        if let Some(index) = archive.index_for_name(&format!("{name}.npy")) {
            let entry = archive.by_index(index);
            let mut entry = BufReader::new(entry.map_err(|cause| unreadable(path, cause))?);
            let value = numpy::read(name, ty, &mut entry);
            // The checksum is compared at the entry's end, which reading the array does not reach.
            io::copy(&mut entry, &mut io::sink()).map_err(|cause| {
                unreadable(path, format!("its array `{name}` is damaged: {cause}"))
            })?;
            note(found, name, &path.display().to_string(), value);
        }
    }
    Ok(())
}

fn read_npy(source: &str, parameters: &[Parameter], found: &mut Found) -> Result<()> {
    let Some((name, path)) = source.split_once('=') else {
        return Err(format!(
            "an .npy file holds one array, so name its parameter: `--data NAME={source}`"
        )
        .into());
    };
    let file = open(Path::new(path))?;
    if let Some(parameter) = parameters.iter().find(|parameter| parameter.name == name) {
        note(found, name, path, numpy::read(name, &parameter.ty, file));
    }
    Ok(())
}
