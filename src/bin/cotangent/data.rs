//! Gathers a function's arguments from the sources given with `--data`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use cotangent::model::{Function, Parameter, Value};
use encoding_rs::UTF_8;
use jiter::JsonValue;
use zip::ZipArchive;

use crate::arguments::{Decimal, Subject};
use crate::{Result, json, numpy, table};

/// By parameter, with its source. A value that does not fit is an error only if no later source replaces it.
type Found = HashMap<String, (Result<Value>, String)>;

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot read {}: {cause}", path.display())
}

/// UTF-8, or UTF-16 after a byte-order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    match UTF_8.decode(&fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => {
            let problem = format!("it is not valid {}; save it as UTF-8", encoding.name());
            Err(io::Error::new(io::ErrorKind::InvalidData, problem))
        }
    }
}

/// A value for every parameter.
pub fn read(function: &Function, subject: &Subject) -> Result<Vec<Value>> {
    let given = gather(function, subject)?.into_iter();
    let argument = |(value, parameter): (Option<Value>, _)| value.ok_or_else(|| missing(parameter));
    given.zip(function.parameters()).map(argument).collect()
}

pub fn missing(parameter: &Parameter) -> Box<dyn std::error::Error> {
    let Parameter {
        name, ty, location, ..
    } = parameter;
    format!("missing data for the parameter `{name}`, of type `{ty}`: give it with `--data`\n --> {location}").into()
}

/// For each parameter, its value if the data have one.
pub fn gather(function: &Function, subject: &Subject) -> Result<Vec<Option<Value>>> {
    let (parameters, mut found) = (function.parameters(), Found::new());
    for source in &subject.data {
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
            Some("csv" | "tsv") => read_csv(source, subject.decimal, parameters, &mut found)?,
            _ => read_json_file(path, parameters, &mut found)?,
        }
    }
    let argument = |Parameter { name, location, .. }: &Parameter| {
        match found.remove(name) {
        Some((Err(problem), origin)) => Err(format!("bad data for the parameter `{name}`: {problem}\n --> {location}\n  = read from {origin}").into()),
        other => other.map(|(value, _)| value).transpose(),
    }
    };
    parameters.iter().map(argument).collect()
}

fn note(found: &mut Found, name: &str, origin: &str, value: Result<Value>) {
    found.insert(name.into(), (value, origin.into()));
}

fn read_json_file(path: &Path, parameters: &[Parameter], found: &mut Found) -> Result<()> {
    let text = read_text(path).map_err(|cause| unreadable(path, cause))?;
    read_json(&path.display().to_string(), &text, parameters, found)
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

fn read_csv(
    source: &str,
    decimal: Option<Decimal>,
    parameters: &[Parameter],
    found: &mut Found,
) -> Result<()> {
    let (name, origin) = match source.split_once('=') {
        Some((name, path)) if !Path::new(source).exists() => (Some(name), path),
        _ => (None, source),
    };
    let path = Path::new(origin);
    // Numbers are ASCII in every encoding, so text that is not UTF-8 does no harm in unused cells.
    let bytes = fs::read(path).map_err(|cause| unreadable(path, cause))?;
    let (text, ..) = UTF_8.decode(&bytes);
    if let Some(name) = name {
        if let Some(Parameter { ty, .. }) = parameters.iter().find(|p| p.name == name) {
            note(found, name, origin, table::whole(&text, ty, decimal));
        }
    } else if text.trim_start().starts_with('{') {
        read_json_file(path, parameters, found)?;
    } else {
        let columns = table::columns(&text, parameters, decimal);
        for (name, value) in columns.map_err(|cause| unreadable(path, cause))? {
            note(found, name, origin, value);
        }
    }
    Ok(())
}
