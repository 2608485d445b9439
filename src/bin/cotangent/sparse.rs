//! `jacobian --sparse` and `hessian --sparse`: one matrix in compressed rows, as JSON or for SciPy.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use cotangent::SparseMatrix;
use cotangent::model::Value;
use npyz::{DType, WriteOptions, WriterBuilder};
use serde::ser::{Serialize, SerializeMap, Serializer};
use zip::CompressionMethod;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::arguments::{Quantity, Run};
use crate::output::{Plain, print_json};
use crate::task::Task;
use crate::{Result, data, json};

pub fn run(quantity: Quantity, run: &Run, output: Option<&Path>) -> Result<()> {
    let task = Task::load(&run.subject)?;
    json::require_form(&task.function)?;
    let arguments = data::read(&task.function, &run.subject)?;
    let options = run.subject.options(run.backend);
    let mut derivative = task.sparse(quantity, &arguments, &options)?;
    let (_, matrix) = derivative.call(&arguments)?;
    let value = task.function.compile_with(&options)?.call(&arguments)?;
    if let Some(path) = output {
        let written = save(matrix, path);
        written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    }
    let matrix = Compressed {
        matrix,
        is_saved: output.is_some(),
    };
    print_json(&Answer(&value, quantity, matrix))
}

struct Answer<'a>(&'a Value, Quantity, Compressed<'a>);

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("value", &Plain(self.0))?;
        object.serialize_entry(self.1.name(), &self.2)?;
        object.end()
    }
}

struct Compressed<'a> {
    matrix: &'a SparseMatrix,
    /// Then only its size is printed.
    is_saved: bool,
}

impl Serialize for Compressed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (mut object, matrix) = (serializer.serialize_map(None)?, self.matrix);
        object.serialize_entry("shape", &matrix.shape())?;
        if self.is_saved {
            object.serialize_entry("entries", &matrix.values().len())?;
        } else {
            object.serialize_entry("indptr", matrix.row_starts())?;
            object.serialize_entry("indices", matrix.columns())?;
            object.serialize_entry("data", &Floats(matrix.values()))?;
        }
        object.end()
    }
}

struct Floats<'a>(&'a [f64]);

impl Serialize for Floats<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|&x| Plain(Value::F64(x))))
    }
}

/// Writes the arrays that `scipy.sparse.load_npz` reads.
fn save(matrix: &SparseMatrix, path: &Path) -> io::Result<()> {
    let mut archive = ZipWriter::new(BufWriter::new(File::create(path)?));
    for (name, list) in [
        ("shape", &matrix.shape()[..]),
        ("indptr", matrix.row_starts()),
        ("indices", matrix.columns()),
    ] {
        let items = list.iter().map(|&index| index as i64);
        add(&mut archive, name, "<i8", &[list.len() as u64], items)?;
    }
    let (values, count) = (matrix.values().iter().copied(), matrix.values().len());
    add(&mut archive, "data", "<f8", &[count as u64], values)?;
    add(&mut archive, "format", "|S3", &[], [b"csr".to_vec()])?;
    archive.finish()?.flush()
}

fn add<T: npyz::Serialize>(
    archive: &mut ZipWriter<BufWriter<File>>,
    name: &str,
    ty: &str,
    shape: &[u64],
    items: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    archive.start_file(format!("{name}.npy"), stored.large_file(true))?;
    let ty = DType::Plain(ty.parse().map_err(io::Error::other)?);
    let options = WriteOptions::new().dtype(ty).shape(shape);
    let mut array = options.writer(BufWriter::new(archive)).begin_nd()?;
    array.extend(items)?;
    array.finish()
}
