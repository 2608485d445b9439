//! Fills the holes in a form. [`super::forms`] has the notation.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

use super::forms::{BINARY, UNARY};
use super::generate::Generator;
use super::types::{ANY, Ty};

struct Form<'a, 't> {
    generator: &'a mut Generator<'t>,
    rest: Peekable<Chars<'static>>,
    target: &'a Ty,
    types: HashMap<char, Ty>,
    /// Sizes and names.
    words: HashMap<char, String>,
}

pub fn fill(generator: &mut Generator, form: &'static str, target: &Ty, fuel: usize) -> String {
    let is_hole = |after: &&str| after.starts_with(|c| "fgijbTEFUVXY[?/(#".contains(c));
    let mut holes = form.split('$').skip(1).filter(is_hole).count();
    let outer = generator.scope.clone();
    let mut form = Form {
        generator,
        rest: form.chars().peekable(),
        target,
        types: HashMap::new(),
        words: HashMap::new(),
    };
    // Every random size and type is chosen in the outer scope, so that no name escapes its own.
    for letter in form.rest.clone().collect::<Vec<_>>().windows(2) {
        form.prepare(letter[0], letter[1]);
    }
    let (mut text, mut waiting, mut fuel) = (String::new(), Vec::new(), fuel);
    while let Some(c) = form.rest.next() {
        match c {
            '~' => form.generator.scope.truncate(outer.len()),
            '^' => form.generator.hide_floats(),
            ';' => {
                text.push(c);
                for (name, ty) in waiting.drain(..) {
                    form.generator.bind(name, ty);
                }
            }
            '$' => match *form.rest.peek().unwrap() {
                'x' | 'y' | 'z' | 'w' => {
                    let name = form.word();
                    text += &name;
                    match form.rest.next_if(|&c| c == '=' || c == ':') {
                        Some('=') => waiting.push((name, form.ty())),
                        Some(_) if form.rest.peek() == Some(&' ') => text.push(':'),
                        Some(_) => {
                            let ty = form.ty();
                            form.generator.bind(name, ty);
                        }
                        None => {}
                    }
                }
                'n' | 'm' | 'h' | 'r' | 'p' | 's' | 't' | 'c' | '1' | '2' => text += &form.word(),
                '\'' => {
                    form.rest.next();
                    text += &form.ty().text(false);
                }
                _ => {
                    // An even share, but for the last hole, which is often a body.
                    let share = fuel / holes;
                    let share = if holes > 1 { share * 2 / 3 + 1 } else { share }.min(fuel);
                    let ty = form.ty();
                    text += &form.generator.expression(&ty, share);
                    (fuel, holes) = (fuel - share, holes - 1);
                }
            },
            _ => text.push(c),
        }
    }
    generator.scope = outer;
    text
}

impl Form<'_, '_> {
    fn prepare(&mut self, before: char, letter: char) {
        if self.types.contains_key(&letter) || self.words.contains_key(&letter) {
            return;
        }
        let generator = &mut *self.generator;
        match letter {
            'U' | 'V' => _ = self.types.insert(letter, generator.any_type(2)),
            'X' | 'Y' => _ = self.types.insert(letter, generator.float_type()),
            's' | 't' if "$#;,".contains(before) => _ = self.words.insert(letter, generator.size()),
            _ => {}
        }
    }

    fn wanted_size(&self, axis: usize) -> &str {
        match self.target {
            Ty::Array(_, sizes) => &sizes[axis],
            Ty::Index(size) => size,
            _ => unreachable!("the form is for arrays and indices"),
        }
    }

    fn word(&mut self) -> String {
        let letter = self.rest.next().unwrap();
        if let Some(word) = self.words.get(&letter) {
            return word.clone();
        }
        let word = match letter {
            '_' => ANY.into(),
            'n' => self.wanted_size(0).into(),
            'm' => self.wanted_size(1).into(),
            'h' => format!("({} / 2)", self.wanted_size(0)),
            'r' => format!("({0} - {0} / 2)", self.wanted_size(0)),
            'p' => format!("({} + 2)", self.wanted_size(0)),
            'c' => (1 + self.generator.tape.below(4)).to_string(),
            '1' => self.generator.tape.pick(UNARY).into(),
            '2' => self.generator.tape.pick(BINARY).into(),
            _ => self.generator.name(),
        };
        self.words.insert(letter, word.clone());
        word
    }

    fn ty(&mut self) -> Ty {
        match (self.rest.next().unwrap(), self.target) {
            ('f', _) => Ty::F64,
            ('g', _) => Ty::F32,
            ('i', _) => Ty::I64,
            ('j', _) => Ty::I32,
            ('b', _) => Ty::Bool,
            ('T', target) => target.clone(),
            ('E', Ty::Array(part, _) | Ty::Option(part)) => (**part).clone(),
            ('E', Ty::Pair(parts) | Ty::Either(parts)) => parts[0].clone(),
            ('F', Ty::Pair(parts) | Ty::Either(parts)) => parts[1].clone(),
            ('#', _) => Ty::Index(self.word()),
            ('?', _) => Ty::Option(self.ty().into()),
            ('/', _) => Ty::Either([self.ty(), self.ty()].into()),
            ('(', _) => {
                let pair = Ty::Pair([self.ty(), self.ty()].into());
                self.rest.next();
                pair
            }
            ('[', _) => {
                let (element, mut sizes) = (self.ty(), Vec::new());
                while self.rest.next() != Some(']') {
                    sizes.push(self.word());
                }
                Ty::Array(element.into(), sizes)
            }
            (letter, _) => self.types[&letter].clone(),
        }
    }
}
