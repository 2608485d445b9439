//! The code of every level and both versions, and the data from which the runtime calls it. The
//! runtime's `export::description` declares those words.

use cotangent_runtime::export::__private::{
    self as runtime, ARGUMENT_HEADER, INTERFACE, RESULT_HEADER,
};
use cotangent_runtime::math::Level;
use rustc_hash::FxHashMap;

use super::interface::{Leaf, Side};
use crate::backend::{Object, Word};
use crate::call::{Source, emit};
use crate::ir::{Failure, Position, Scalar};
use crate::lower::{OUTPUT_BUFFER_WORDS, word_bytes};
use crate::pipeline::Presence;
use crate::schedule::Schedule;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

const LEVELS: [Level; 3] = [Level::Baseline, Level::Avx2, Level::Avx512];

/// An address and a count.
type List = [Word; 2];

struct Writer<'a> {
    object: &'a mut Object,
    source: &'a Source,
    texts: FxHashMap<String, List>,
    /// By the index of a location.
    places: FxHashMap<u32, List>,
}

fn int(value: usize) -> Word {
    Word::Int(value as u64)
}

/// The words of the function's description. It has code for each level up to that of the settings.
pub fn describe(
    object: &mut Object,
    source: &Source,
    (settings, threads): (&Settings, usize),
    [arguments, results]: [&Side; 2],
) -> Result<Vec<Word>> {
    let mut writer = Writer {
        object,
        source,
        texts: FxHashMap::default(),
        places: FxHashMap::default(),
    };
    let mut variants = Vec::new();
    for level in LEVELS.into_iter().filter(|&level| level <= settings.level) {
        let settings = Settings { level, ..*settings };
        let (fast, has_guards) = writer.code(Presence::Ignored, &settings)?;
        let fallback = match has_guards {
            true => writer.code(Presence::Tracked, &settings)?.0,
            false => fast.clone(),
        };
        variants.push([fast, fallback].concat());
    }

    let mut next = 0;
    let sides = [(arguments, ARGUMENT_HEADER), (results, RESULT_HEADER)];
    let mut leaves = sides.map(|(side, header)| {
        let (leaves, mut end) = (side.leaves.iter(), 0);
        Vec::from_iter(leaves.map(|leaf| writer.leaf(leaf, header, &mut next, &mut end)))
    });
    // An array of arrays could point into an output buffer, so a function that gives one takes none.
    let takes_buffers = !results.leaves.iter().any(|leaf| leaf.ty.is_nested());
    leaves[0].iter_mut().for_each(|words| words.push(int(0)));
    for (words, Leaf { ty, .. }) in leaves[1].iter_mut().zip(&results.leaves) {
        let takes_one = takes_buffers && !ty.is_scalar() && ty.scalar() != Scalar::Bool;
        words.push(int(if takes_one { next } else { 0 }));
        next += OUTPUT_BUFFER_WORDS * usize::from(!ty.is_scalar());
    }

    let mut words = vec![Word::Int(INTERFACE), int(threads), int(next)];
    for records in leaves.iter().chain([&variants]) {
        words.extend(writer.list(records));
    }
    Ok(words)
}

impl Writer<'_> {
    fn list(&mut self, records: &[Vec<Word>]) -> List {
        [self.object.words(&records.concat()), int(records.len())]
    }

    fn text(&mut self, text: &str) -> List {
        let define = || [self.object.bytes(text.as_bytes()), int(text.len())];
        *self.texts.entry(text.into()).or_insert_with(define)
    }

    /// What follows an error's message, where that has a place in the source.
    fn place(&mut self, at: Position) -> List {
        if let Some(&place) = self.places.get(&at.location) {
            return place;
        }
        let error = self.source.locate(Error::new(ErrorKind::Run, ""), at);
        let place = self.text(&error.to_string());
        self.places.insert(at.location, place);
        place
    }

    /// One version's entry and failures, and whether it has a NaN guard.
    fn code(&mut self, presence: Presence, settings: &Settings) -> Result<(Vec<Word>, bool)> {
        let core = self.source.core(presence, settings, &mut |_, _| {})?;
        let schedule = Schedule::of(&core, settings);
        let emitted = emit(&core, &schedule, settings, self.object)?;
        let record = |(failure, at): &(Failure, Position)| {
            let (cause, template, text) = failure.wording();
            let texts = [self.text(template), self.text(text), self.place(*at)];
            [&[int(cause as usize)], texts.as_flattened()].concat()
        };
        let records: Vec<_> = emitted.failures.iter().map(record).collect();
        let has_guards =
            (emitted.failures.iter()).any(|(failure, _)| *failure == Failure::Fallback);
        let [failures, count] = self.list(&records);
        let entry = Word::Function(emitted.entry);
        Ok((vec![entry, failures, count], has_guards))
    }

    /// All but its last word. The leaf's own words are at `next`, and its field in C follows `end`.
    /// Both move past it.
    fn leaf(&mut self, leaf: &Leaf, header: usize, next: &mut usize, end: &mut usize) -> Vec<Word> {
        let scalar = match leaf.ty.scalar() {
            Scalar::F64 => runtime::Scalar::F64,
            Scalar::F32 => runtime::Scalar::F32,
            Scalar::I64 => runtime::Scalar::I64,
            Scalar::I32 => runtime::Scalar::I32,
            Scalar::Bool => runtime::Scalar::Bool,
        };
        let ranks = leaf.ranks();
        let mut words = self.text(&leaf.name).to_vec();
        words.push(int(scalar as usize));
        words.extend(self.list(&Vec::from_iter(ranks.iter().map(|&r| vec![int(r)]))));
        let (size, alignment) = runtime::layout(scalar, &ranks, header);
        let field = end.next_multiple_of(alignment);
        words.extend([leaf.shared_levels, field, *next].map(int));
        *end = field + size;
        *next += word_bytes(&leaf.ty) as usize / 8;
        words
    }
}
