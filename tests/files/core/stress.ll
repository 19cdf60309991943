; Random modules go through and verify. With no rules they come out as they went in.
; RUN: for seed in $(seq 12); do llvm-stress-22 -size 300 -seed $seed | opt-22 -S > in.ll && \
; RUN:   eqopt - < in.ll | opt-22 -passes=verify -disable-output && \
; RUN:   cmp <(eqopt - -S --rules none < in.ll) <(opt-22 -S < in.ll) || exit 1; done
