//! `cotangent export`: an object file and its C header.

use cotangent::CpuLevel;

use crate::Result;
use crate::arguments::{Backend, Export, Level, Quantity};
use crate::task::Task;

pub fn export(arguments: &Export) -> Result<()> {
    let task = Task::load(&arguments.subject)?;
    if !arguments.subject.data.is_empty() {
        return Err("`export` takes no `--data`: its caller passes every argument".into());
    }
    let quantity = arguments.of.unwrap_or(task.usual_quantity());
    let level = match arguments.cpu_level {
        Level::Baseline => CpuLevel::Baseline,
        Level::Avx2 => CpuLevel::Avx2,
        Level::Avx512 => CpuLevel::Avx512,
    };
    let options = arguments.subject.options(Backend::Jit).max_cpu_level(level);
    let name = arguments.output.file_name().unwrap_or_default();
    let mut export = (task.derived(quantity)?).export(&name.to_string_lossy(), &options)?;
    if quantity == Quantity::Eval {
        export = export.name_result(&[], "value");
    } else {
        export = export.name_result(&[0], "value");
        for (k, parameter) in task.wrt.iter().enumerate() {
            export = export.name_result(&[1, k], &format!("{}_{parameter}", quantity.name()));
        }
    }
    if let Some(target) = &arguments.target {
        export = export.target(target);
    }
    Ok(export.write(&arguments.output)?)
}
