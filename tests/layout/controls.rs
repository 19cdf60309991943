//! The model itself: it must count what can be counted on paper, and catch what is wrong on purpose.

use rayon::prelude::*;

use super::cases::{CASES, Case};
use super::{GPUS, Gpu};
use crate::gpu_model::{Launch, Model, Shape};
use crate::support::{Run, Scratch};

/// A module with a kernel for each body, and their launches.
fn kernels(gpu: Gpu, bodies: &[&str], shape: Shape, dynamic_bytes: u32) -> (String, Vec<Launch>) {
    let mut source = "#include \"gpu.h\"\nextern SHARED U pool[];\n".to_owned();
    for (index, body) in bodies.iter().enumerate() {
        source += &format!("KERNEL(256) k{index}(const U *in, U *out, U n) {{ U x = ID(x), y = ID(y); {body} }}\n");
    }
    let launch = |index| Launch { kernel: format!("k{index}"), shape, n: 1, dynamic_bytes, in_place: false };
    (gpu.clang(&Scratch::new().write("in.cu", source), "-O1").succeeds(), (0..bodies.len()).map(launch).collect())
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_model_counts_the_known_cycles_of_each_case() {
    let model = Model::new();
    CASES.par_iter().for_each(|case| {
        for gpu in GPUS {
            let launch = [case.launch()];
            assert_eq!(model.bank_cycles(&case.compile(gpu, ""), &launch), [case.cycles], "{launch:?} on {gpu:?}");
        }
    });
}

#[test]
fn the_model_counts_the_cycles_of_each_width() {
    let (bodies, cycles): (Vec<_>, Vec<_>) = [
        ("out[x] = pool[x];", 2),
        ("out[x] = pool[n];", 2),
        ("out[x] = pool[x * 2];", 4),
        ("out[x] = pool[x * 32];", 64),
        ("if (x < 5) out[x] = pool[x * 32];", 5),
        ("out[x] = ((unsigned char *)pool)[x];", 2),
        ("((unsigned long *)out)[x] = ((unsigned long *)pool)[x];", 4),
        // These four merge into one access of 16 bytes.
        ("out[x] = pool[x * 4] + pool[x * 4 + 1] * pool[x * 4 + 2] - pool[x * 4 + 3];", 8),
    ]
    .into_iter()
    .unzip();
    let model = Model::new();
    for gpu in GPUS {
        let (module, launches) = kernels(gpu, &bodies, Shape([64, 1, 1]), 8192);
        assert_eq!(model.bank_cycles(&module, &launches), cycles, "{gpu:?}");
    }
}

#[test]
fn the_model_names_each_fault() {
    let (bodies, faults): (Vec<_>, Vec<_>) = [
        ("pool[x + 1] = x;", ""),
        ("pool[x + 1 + n] = x;", "access outside"),
        ("SHARED U a[64]; a[x] = x; BARRIER(); out[x] = a[x + n];", "access outside"),
        ("SHARED U a[64]; a[x] = x; BARRIER(); out[x] = a[(int)(x - n)];", "access outside"),
        ("U *word = (U *)((char *)pool + 4 * x + n); *word = x;", "misaligned"),
        ("pool[x] = x; out[x] = pool[x ^ n];", "race at"),
        // The writer is also the last to have read.
        ("out[x] = pool[0]; if (x == 63) pool[0] = n;", "race at"),
        ("out[x] = x; BARRIER(); out[64 + x] = out[x ^ n];", ""),
        ("out[x] = x; out[64 + x] = out[x ^ n];", "race in global memory"),
    ]
    .into_iter()
    .unzip();
    let model = Model::new();
    for gpu in GPUS {
        let (module, launches) = kernels(gpu, &bodies, Shape([64, 1, 1]), 260);
        for ((outcome, expected), body) in model.run(&module, &launches).iter().zip(&faults).zip(&bodies) {
            let is_expected = outcome
                .fault
                .as_ref()
                .map_or(expected.is_empty(), |fault| !expected.is_empty() && fault.starts_with(expected));
            assert!(is_expected, "{body} on {gpu:?}: {outcome:?}");
        }
    }
}

#[test]
fn the_model_catches_an_access_that_a_layout_left_unmapped() {
    let transpose = |[write, read]: [&str; 2]| {
        format!("SHARED U a[16][16]; a[y][{write}] = in[y * 16 + x]; BARRIER(); out[y * 16 + x] = a[x][{read}];")
    };
    let bodies = [["x", "y"], ["x ^ y", "y ^ x"], ["x ^ y", "y"], ["x", "y ^ x"]].map(transpose);
    let model = Model::new();
    for gpu in GPUS {
        let (module, launches) = kernels(gpu, &bodies.each_ref().map(String::as_str), Shape([16, 16, 1]), 0);
        let outcomes = model.run(&module, &launches);
        let is_right = Vec::from_iter(outcomes.iter().map(|outcome| outcome.result == outcomes[0].result));
        assert_eq!(is_right, [true, true, false, false], "{gpu:?}");
    }
}

#[test]
fn a_kernel_can_ask_for_its_shape_and_its_dynamic_bytes() {
    let bodies = [
        "out[x + 8 * y + 32 * ID(z)] = 8 + 4 * 16 + 2 * 256 + 100 * 4096;",
        r#"
        #ifdef __NVPTX__
          U bytes = dynamic_bytes(), depth = DIM(z);
        #else
          auto packet = (const unsigned short *)__builtin_amdgcn_dispatch_ptr();
          U start = (unsigned long)(__attribute__((address_space(3))) U *)pool;
          U bytes = ((const U *)packet)[7] - start, depth = packet[4];
        #endif
        out[x + DIM(x) * (y + DIM(y) * ID(z))] = DIM(x) + DIM(y) * 16 + depth * 256 + bytes * 4096;"#,
    ];
    // clang has no builtin for this register.
    let declared = format!(
        "__attribute__((device)) U dynamic_bytes() asm(\"llvm.nvvm.read.ptx.sreg.dynamic_smem_size\");{}",
        bodies[1]
    );
    let model = Model::new();
    for gpu in GPUS {
        let (module, launches) = kernels(gpu, &[bodies[0], &declared], Shape([8, 4, 2]), 100);
        let outcomes = model.run(&module, &launches);
        assert!(outcomes[0].result == outcomes[1].result && outcomes[1].fault.is_none(), "{gpu:?}: {outcomes:?}");
    }
}

#[test]
#[should_panic = "breaks its promise \"amdgpu-no-workitem-id-y\""]
fn the_model_refuses_an_input_that_a_kernel_promised_not_to_read() {
    let case = Case::named("own_cells");
    Model::new().run(&case.compile(Gpu::Amd, "").replace("workitem.id.x", "workitem.id.y"), &[case.launch()]);
}
