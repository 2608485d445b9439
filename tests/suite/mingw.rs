//! Many tests expect what Rust's own floats give, which with MinGW is wrong at their hardest points.
//! So these take the place of its functions. They would hide the runtime's use of MinGW's too, so its
//! own tests check huge angles, huge exponents and a fused product without them.

macro_rules! replace {
    ($($name:ident($($arg:ident),*): $ty:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($arg: $ty),*) -> $ty {
            libm::$name($($arg),*)
        }
    )*};
}

replace! {
    sin(x): f64; sinf(x): f32;
    cos(x): f64; cosf(x): f32;
    tan(x): f64; tanf(x): f32;
    pow(x, y): f64; powf(x, y): f32;
    round(x): f64; roundf(x): f32;
    fma(x, y, z): f64; fmaf(x, y, z): f32;
}

#[unsafe(no_mangle)]
extern "C" fn sincos(x: f64, sine: &mut f64, cosine: &mut f64) {
    (*sine, *cosine) = libm::sincos(x);
}

#[unsafe(no_mangle)]
extern "C" fn sincosf(x: f32, sine: &mut f32, cosine: &mut f32) {
    (*sine, *cosine) = libm::sincosf(x);
}
