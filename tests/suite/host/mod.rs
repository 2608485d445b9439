//! Living in another program: its threads, its memory and its processor.
