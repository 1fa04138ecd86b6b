//! Turns what runners wrote or printed into batches of tests.

pub mod junit;
pub mod libtest;
pub mod report_files;
pub mod tap;
