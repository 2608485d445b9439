//! What the compiler may do, as the passes and the back end see it.

#[derive(Clone, Debug)]
pub struct Settings {
    pub simplify: bool,
    pub fuse: bool,
    pub vectorise: bool,
    /// Outline large loops, so that a thread pool can share them.
    pub parallel: bool,
    /// The widest instructions to use. The host's own limit applies too.
    pub level: cotangent_runtime::math::Level,
    /// Keep the CLIF, the machine code and the vectoriser's remarks.
    pub listings: bool,
    /// Compile for aarch64 whatever the host, so the code must not be called. `level` is `Baseline`.
    #[cfg(test)]
    pub is_aarch64: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            simplify: true,
            fuse: true,
            vectorise: true,
            parallel: false,
            level: cotangent_runtime::math::Level::host(),
            listings: false,
            #[cfg(test)]
            is_aarch64: false,
        }
    }
}
