//! What the compiler may do, as the passes and the back end see it.

#[derive(Clone, Debug)]
pub struct Settings {
    pub simplify: bool,
    pub fuse: bool,
    pub batching: Batching,
    pub vectorise: bool,
    /// Give lanes to the outermost loop that can have them, so that tests reach that code.
    pub greedy_lanes: bool,
    /// Use the x86 emitter, where the level has one.
    pub wide: bool,
    /// A longer region is split into several native functions.
    pub longest_region: usize,
    /// Outline large loops, so that a thread pool can share them.
    pub parallel: bool,
    /// The widest instructions to use. In the JIT the host's own limit applies too.
    pub level: cotangent_runtime::math::Level,
    /// Keep the CLIF, the machine code and the vectoriser's remarks.
    pub listings: bool,
    /// Plant a fault in the code for wide vectors.
    #[cfg(test)]
    pub loses_lanes: bool,
    /// Whether the code is for aarch64, whatever the host. `level` is then `Baseline`.
    pub is_aarch64: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            simplify: true,
            fuse: true,
            batching: Batching::USUAL,
            vectorise: true,
            greedy_lanes: false,
            wide: true,
            longest_region: 2000,
            parallel: false,
            level: cotangent_runtime::math::Level::host(),
            listings: false,
            #[cfg(test)]
            loses_lanes: false,
            is_aarch64: cfg!(target_arch = "aarch64"),
        }
    }
}

impl Settings {
    pub fn has_fma(&self) -> bool {
        self.is_aarch64 || self.level >= cotangent_runtime::math::Level::Avx2
    }

    /// As `Product::is_supported` is where the code runs.
    pub fn has_gemm(&self) -> bool {
        self.has_fma()
    }
}

/// The sizes that decide when and how `passes::batch` runs a loop in blocks.
#[derive(Clone, Copy, Debug)]
pub struct Batching {
    pub block: i64,
    pub least_iterations: i64,
    /// Of both axes of at least one shared matrix, whose mean must be twice this.
    pub least_size: i64,
}

impl Batching {
    pub const USUAL: Self = Self {
        block: 64,
        least_iterations: 16,
        least_size: 8,
    };

    /// So that small programs reach that code.
    #[cfg(all(test, unix))]
    pub const EAGER: Self = Self {
        block: 3,
        least_iterations: 2,
        least_size: 0,
    };
}
