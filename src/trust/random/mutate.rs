//! Damaged model files are refused or compiled, and never crash. `COTANGENT_MUTANTS` sets how many.

use super::generate::Case;
use super::tape::{Dice, Tape};
use crate::model::Model;
use crate::trust::count;
use crate::{Backend, ErrorKind, Options, Result};

const ODD_TOKENS: &[&str] = &[
    "/*",
    "*/",
    "//",
    "\"",
    "\\",
    "\n",
    "\r",
    "\0",
    "é",
    "\u{feff}",
    "\u{1f600}",
    "_",
    "()",
    "[]",
    "||",
    "0x",
    "1e999",
    "1e",
    "9223372036854775808",
    "2147483648i32",
    ".99",
    "..",
    "<",
    ">>",
    "None",
    "error(\"\")",
    "Option<",
    "fn",
    "let",
    "as",
    "match",
    "else",
    "bool",
];

/// Words, and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = text.split_inclusive(|c| !is_word(c));
    let halves = pieces.flat_map(|piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        [word, mark]
    });
    halves.filter(|token| !token.is_empty()).collect()
}

fn mutant(original: &[&str], dice: &mut Dice) -> String {
    let mut tokens = original.to_vec();
    for _ in 0..dice.pick(&[1, 1, 1, 2, 4]) {
        let at = dice.below(tokens.len());
        let stretch = at..(at + 1 + dice.below(8)).min(tokens.len());
        let words = |token: &&&str| token.starts_with(char::is_alphanumeric);
        match dice.below(8) {
            0 => tokens.insert(at, dice.pick(ODD_TOKENS)),
            1 => tokens[at] = dice.pick(ODD_TOKENS),
            2 => _ = tokens.splice(stretch, [" "]),
            3 => {
                _ = tokens.splice(
                    at..at,
                    original
                        .iter()
                        .skip(dice.below(original.len()))
                        .take(stretch.len())
                        .copied(),
                )
            }
            // One word for another often still parses, and so reaches the type checker.
            _ => {
                let other = original[dice.below(original.len())..].iter().find(words);
                let word = tokens[at..].iter_mut().find(|token| words(&&**token));
                word.into_iter()
                    .zip(other)
                    .for_each(|(word, other)| *word = other);
            }
        }
    }
    tokens.concat()
}

fn compile(text: &str) -> Result<()> {
    let function = Model::parse("mutant.ct", text)?.last_function()?;
    function
        .compile_with(&Options::new().backend(Backend::Interpreter))
        .map(drop)
}

#[test]
fn damaged_files_are_refused_or_compiled() {
    let dice = &mut Dice(count("COTANGENT_SEED", 3));
    let (rounds, mut accepted) = (count("COTANGENT_MUTANTS", 2_000) / 20, 0);
    for _ in 0..rounds {
        let original = Case::new(&mut Tape::random(dice.roll()), 0).text(None);
        let original = tokens(&original);
        for _ in 0..20 {
            let text = mutant(&original, dice);
            match compile(&text) {
                Ok(()) => accepted += 1,
                Err(error) => {
                    let (shown, kind) = (error.to_string(), error.kind());
                    let is_refusal = matches!(kind, ErrorKind::Program | ErrorKind::Limit);
                    assert!(is_refusal && shown.contains("mutant.ct"), "{shown}\n{text}");
                }
            }
        }
    }
    println!("{accepted} of {} compiled", rounds * 20);
    assert!((1..rounds * 20).contains(&accepted));
}
