use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[inline(never)]
fn zipped(n: usize, c: &mut [f32], a: &[f32], b: &[f32]) {
    for (c_row, a_row) in c.chunks_exact_mut(n).zip(a.chunks_exact(n)) {
        for (cell, b_row) in c_row.iter_mut().zip(b.chunks_exact(n)) {
            *cell = a_row.iter().zip(b_row).map(|(x, y)| x * y).sum();
        }
    }
}

#[inline(never)]
fn vectors(n: usize, c: &mut [Vec<f32>], a: &[Vec<f32>]) {
    for j in 0..n {
        for i in 0..n {
            c[i][j] += a[i][j];
        }
    }
}

#[inline(never)]
fn chunked(n: usize, c: &mut [f32], a: &[f32]) {
    for (i, row) in c.chunks_mut(n).enumerate() {
        for (j, cell) in row.iter_mut().enumerate() {
            for k in 0..n {
                *cell += a[i * n + k] * a[k * n + j];
            }
        }
    }
}

#[inline(never)]
fn paired(n: usize, c: &mut [f32], a: &[f32], b: &[f32]) {
    for (c_row, a_row) in c.chunks_mut(n).zip(a.chunks(n)) {
        for (cell, b_row) in c_row.iter_mut().zip(b.chunks(n)) {
            *cell += a_row.iter().zip(b_row).map(|(x, y)| x * y).sum::<f32>();
        }
    }
}

#[inline(never)]
fn inclusive(first: u8, last: u8, n: usize, c: &mut [f32], a: &[f32]) {
    for j in 0..=n - 1 {
        for i in first..=last {
            c[(i - first) as usize * n + j] += a[(i - first) as usize * n + j] * 0.7;
        }
    }
}

fn main() {
    let n = 63 + std::env::args().count();
    let a = Vec::from_iter((0..n * n).map(|at| (at % 11) as f32 * 0.3));
    let mut c = vec![0.0; n * n];
    zipped(n, &mut c, &a, &a);
    paired(n, &mut c, &a, &a);
    paired(n, &mut c, &a[3..], &a);
    paired(n, &mut c, &a, &a[n + 1..]);
    paired(n, &mut c, &a, &a[..n - 64]);
    for (first, last) in [(2, 60), (200, 255), (9, 8)] {
        inclusive(first, black_box(last), n, &mut c, &a);
    }
    chunked(n, &mut c, &a);
    chunked(n, &mut c[..n * n - 1], &a);
    assert!(catch_unwind(AssertUnwindSafe(|| chunked(n, &mut c, &a[1..]))).is_err());
    let rows = |cells: &[f32]| Vec::from_iter(cells.chunks(n).map(<[f32]>::to_vec));
    let (mut c, mut a) = (rows(&c), rows(&a));
    vectors(n, &mut c, &a);
    // The panic must find the columns before it done.
    a[7].truncate(9);
    let outcome = catch_unwind(AssertUnwindSafe(|| vectors(n, &mut c, &a)));
    println!("{} {c:?}", outcome.is_err());
}
