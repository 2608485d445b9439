//! The C header. The runtime's `export::c` reads the structs that it declares.

use std::fmt::Write;

use super::interface::{Leaf, Side};
use crate::ir::{Scalar, Type};

/// Each function's name after the prefix, the runtime's name for it, and its parameters.
pub const FUNCTIONS: [(&str, &str, usize); 4] = [
    ("workspace_new", "new", 0),
    ("workspace_free", "free", 1),
    ("set_memory_limit", "set_memory_limit", 2),
    ("message", "message", 1),
];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Argument,
    Result,
}

/// The types that headers share, each after those that it names.
#[derive(Default)]
struct Typedefs(Vec<String>);

impl Typedefs {
    fn name(&mut self, ty: &Type, role: Role) -> String {
        if let Type::Scalar(scalar) = ty {
            return String::from(match scalar {
                Scalar::F64 => "double",
                Scalar::F32 => "float",
                Scalar::I64 => "int64_t",
                Scalar::I32 => "int32_t",
                Scalar::Bool => "bool",
            });
        }
        let (element, rank) = (self.name(ty.element(), role), ty.rank());
        let (kind, fields) = match role {
            Role::Argument => ("array", format!("const {element} *data;")),
            Role::Result => ("buffer", format!("{element} *data; size_t capacity;")),
        };
        let name = match ty.is_nested() {
            true => format!("{element}_{rank}"),
            false => format!("cotangent_{kind}_{}_{rank}", ty.scalar()),
        };
        let guard = name.to_uppercase();
        let typedef = format!(
            "#ifndef {guard}\n#define {guard}\n\
             typedef struct {{ {fields} size_t shape[{rank}]; }} {name};\n#endif\n"
        );
        if !self.0.contains(&typedef) {
            self.0.push(typedef);
        }
        name
    }

    fn fields(&mut self, leaves: &[Leaf], role: Role) -> String {
        let mut fields = String::new();
        for Leaf { name, ty, .. } in leaves {
            _ = writeln!(fields, "    {} {name};", self.name(ty, role));
        }
        if leaves.is_empty() {
            fields += "    char unused;\n";
        }
        fields
    }
}

pub fn header(name: &str, target: &str, arguments: &Side, result: &Side) -> String {
    let mut typedefs = Typedefs::default();
    let arguments = typedefs.fields(&arguments.leaves, Role::Argument);
    let results = typedefs.fields(&result.leaves, Role::Result);
    let (typedefs, version) = (typedefs.0.concat(), env!("CARGO_PKG_VERSION"));
    format!(
        r#"/* Written by cotangent {version} for {target}.
   Link the object file, and then the static library of the same cotangent-runtime. */
#ifndef COTANGENT_EXPORTS_{name}
#define COTANGENT_EXPORTS_{name}

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#ifndef COTANGENT_WORKSPACE
#define COTANGENT_WORKSPACE
/* The memory that calls reuse. It serves any exported function, one call at a time. */
typedef struct cotangent_workspace cotangent_workspace;

enum {{
    COTANGENT_OK = 0,
    COTANGENT_ARGUMENT = 1, /* a pointer or a shape is not valid */
    COTANGENT_RUN = 2,      /* the function failed; other arguments may succeed */
    COTANGENT_LIMIT = 3,    /* memory or threads were refused */
    COTANGENT_VERSION = 4,  /* the object file is for another runtime */
    COTANGENT_TOO_SMALL = 5 /* a result exceeds its capacity; its shape has been written */
}};
#endif

/* Arrays are row-major. For a result you set the data and its capacity in elements, and the call
   sets the shape. A result must overlap no argument and no other result. */
{typedefs}
typedef struct {{
{arguments}}} {name}_arguments;

typedef struct {{
{results}}} {name}_results;

cotangent_workspace *{name}_workspace_new(void);
void {name}_workspace_free(cotangent_workspace *);
/* The most bytes that a call's arrays and tapes may take. */
void {name}_set_memory_limit(cotangent_workspace *, size_t);

/* Gives COTANGENT_OK, or the status of a failure. */
int {name}_call(cotangent_workspace *, const {name}_arguments *, {name}_results *);
/* Why the workspace's last failed call failed, in UTF-8. It lasts until the next failure. */
const char *{name}_message(const cotangent_workspace *);

#ifdef __cplusplus
}}
#endif
#endif
"#
    )
}
