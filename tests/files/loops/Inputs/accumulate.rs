#[inline(never)]
fn accumulate(n: usize, total: &mut [u32], term: &[u32]) {
    for column in 0..n {
        for row in 0..n {
            total[row * n + column] += term[row * n + column];
        }
    }
}

fn main() {
    let n = std::hint::black_box(100);
    let (mut total, term) = (vec![1; n * n], vec![2; n * n]);
    accumulate(n, &mut total, &term);
    println!("{}", total.iter().sum::<u32>());
}
