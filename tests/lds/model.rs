//! How these tests launch their kernels in the CPU model.

use crate::gpu_model::{self, Launch, Shape};

const ARGUMENTS: [u32; 6] = [0, 3, 8, 5, 2, 7];

pub struct Model(gpu_model::Model);

impl Model {
    pub fn new() -> Self {
        Self(gpu_model::Model::new())
    }

    /// A line for each run of each kernel, with `FAULT` if it went wrong.
    /// A group is 256 work-items in a row, unless the kernel's name ends in a shape such as `_64x4`.
    pub fn run(&self, module: &str) -> String {
        let launches = Vec::from_iter(gpu_model::kernels(module).flat_map(|kernel| {
            let shape = shape_in(kernel).unwrap_or(Shape([256, 1, 1]));
            ARGUMENTS.map(|n| Launch {
                kernel: kernel.to_owned(),
                shape,
                n,
                dynamic_bytes: 1024 + 16 * n,
                in_place: false,
            })
        }));
        let lines = launches.iter().zip(self.0.run(module, &launches)).map(|(launch, outcome)| {
            let fault = outcome.fault.map_or(String::new(), |fault| format!(" FAULT: {fault}"));
            format!("{} n={}: {:x}{fault}\n", launch.kernel, launch.n, outcome.result)
        });
        lines.collect()
    }
}

fn shape_in(kernel: &str) -> Option<Shape> {
    let (width, height) = kernel.rsplit_once('_')?.1.split_once('x')?;
    Some(Shape([width.parse().ok()?, height.parse().ok()?, 1]))
}
