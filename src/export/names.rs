//! Users' names as identifiers of C and of Rust.

use std::fmt::Write;

use rustc_hash::FxHashSet;

/// The keywords of C and C++, and the usual macros and types in lower case.
const C_RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case \
    catch char char8_t char16_t char32_t class co_await co_return co_yield compl complex concept \
    const const_cast consteval constexpr constinit continue decltype default delete do double \
    dynamic_cast else enum errno explicit export extern false far float for friend goto I if \
    imaginary inline int int32_t int64_t interface linux long math_errhandling mutable namespace \
    near new noexcept noreturn not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires restrict return short signed size_t sizeof small static \
    static_assert static_cast stderr stdin stdout struct switch template this thread_local throw \
    true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void \
    volatile wchar_t while xor xor_eq";

/// The keywords of Rust, the variants of its prelude, and the names that a wrapper has itself.
const RUST_RESERVED: &str = "abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self Self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield Err None Ok Some FUNCTION call call_into output workspace";

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Rust,
}

impl Language {
    fn reserves(self, name: &str) -> bool {
        let lists = |list: &str| list.split(' ').any(|word| word == name);
        match self {
            // A name of several capitals may be a macro, as `EOF` and `B0` are.
            Self::C => {
                let is_capitals = name.len() > 1 && !name.contains(|c: char| c.is_lowercase());
                lists(C_RESERVED)
                    || name.starts_with("cotangent_")
                    || is_capitals && !name.ends_with('_')
            }
            Self::Rust => lists(RUST_RESERVED),
        }
    }
}

/// ASCII letters, digits and underscores, starting with a letter. Any other character of ASCII
/// becomes `_`, and `α` becomes `u03b1`.
pub fn identifier(name: &str) -> String {
    let mut escaped = String::new();
    for c in name.chars() {
        match c {
            _ if c.is_ascii_alphanumeric() => escaped.push(c),
            _ if c.is_ascii() => escaped.push('_'),
            _ => _ = write!(escaped, "u{:04x}", u32::from(c)),
        }
    }
    if !escaped.starts_with(|c: char| c.is_ascii_alphabetic()) {
        escaped.insert(0, 'x');
    }
    escaped
}

/// A different identifier for each name. One that is reserved or taken gains `_`, and a name that
/// needs no change keeps itself.
pub fn distinct(language: Language, names: &[&str]) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let is_kept = |&name: &&str| {
        identifier(name) == name && !language.reserves(name) && taken.insert(name.to_owned())
    };
    let kept: Vec<bool> = names.iter().map(is_kept).collect();
    let choose = |(&name, is_kept): (&&str, bool)| {
        let mut name = identifier(name);
        if !is_kept {
            name.extend(language.reserves(&name).then_some('_'));
            while !taken.insert(name.clone()) {
                name.push('_');
            }
        }
        name
    };
    names.iter().zip(kept).map(choose).collect()
}
