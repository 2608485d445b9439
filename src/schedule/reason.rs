//! Why a loop runs one iteration at a time, and what its author can change.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    TurnedOff,
    /// Its inner loops are vectorised, which is no loss.
    InnerIsBetter,
    Recurrence,
    RaggedResult,
    InnerLengthVaries,
    SizeVaries,
    UpdateVaries,
    BranchGivesArray,
    PartVaries,
    SharedArrayVaries,
    External,
    Scattered,
    TooFew,
    TooLarge,
    Minor,
}

impl Reason {
    /// The cause, and what to change.
    pub fn explain(self) -> (&'static str, &'static str) {
        match self {
            Self::TurnedOff => ("vectorisation is off", "leave `Optimisation::Vectorise` on"),
            Self::InnerIsBetter => (
                "lanes across its inner loops are cheaper",
                "nothing to change",
            ),
            Self::Recurrence => (
                "each iteration depends on the one before",
                "write a running total as a `sum`, or run many independent recurrences in one `map`",
            ),
            Self::RaggedResult => (
                "it builds an array of arrays",
                "give the rows one length, and `stack` them or build a matrix",
            ),
            Self::InnerLengthVaries => (
                "an inner loop whose length differs between iterations updates or hands on an array",
                "make that state anew in each step with `build`, or keep it in scalars",
            ),
            Self::SizeVaries => (
                "an array's size differs between iterations",
                "pad that array to one size",
            ),
            Self::UpdateVaries => (
                "it updates an array at an index that differs between iterations",
                "`build` that array, with an `if` on the index",
            ),
            Self::BranchGivesArray => (
                "a branch that differs between iterations gives an array",
                "put the branch around each element",
            ),
            Self::PartVaries => (
                "each iteration updates or keeps a different row or slice",
                "read the elements by their indices in the whole array",
            ),
            Self::SharedArrayVaries => (
                "an array from outside it becomes each iteration's own",
                "copy that array inside the loop, by a `map`",
            ),
            Self::External => (
                "it calls an external operation",
                "give small matrices constant sizes, or move the call out of the loop",
            ),
            Self::Scattered => (
                "its reads and writes are scattered",
                "order the data so that neighbouring iterations read neighbouring elements",
            ),
            Self::TooFew => (
                "it has too few iterations",
                "put the longer loop outside it",
            ),
            Self::TooLarge => ("its body is too large", "write repeated code as a loop"),
            Self::Minor => (
                "it does too little of the work to be compiled twice",
                "make its inner sizes constants, if it matters",
            ),
        }
    }
}
