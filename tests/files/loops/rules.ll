; The rules and the costs decide, and a wrong rule cannot do harm.
; RUN: %S/Inputs/compare %S/Inputs/shapes.c --without interchange > %t
; RUN: grep -q '(copies' %t && ! grep 'as (for 1' %t
; RUN: %S/Inputs/compare %S/Inputs/shapes.c --without unroll,unroll-and-jam,register-tile > %t
; RUN: grep -q 'as (for 1' %t && ! grep '(copies' %t

; A renamed copy with a tighter guard unrolls two iterations, but not three.
; RUN: echo '(equal pairs (for ?i ?b 1 ?s) (copies ?i ?b ?s) :if (trips-at-most ?i ?b ?s 2))' > pairs.rules
; RUN: RULES=pairs.rules %S/Inputs/compare %S/Inputs/shapes.c | FileCheck %s --check-prefix=PAIRS
; PAIRS: short_sum:{{.*}} left alone
; PAIRS: short_calls:{{.*}} rescheduled as (copies

; With free memory and no vectors, no order is better than another.
; RUN: printf '[loops]\nbreak-even-trips = 0\nl1-miss = 0\nl2-miss = 0\nl3-miss = 0\nvector-bytes = 0\nstores-per-cycle = 9\noperations-per-cycle = 99\n' > flat.toml
; RUN: %S/Inputs/compare %S/Inputs/shapes.c --cost flat.toml --without unroll-and-jam,keep-in-registers \
; RUN:   | grep 'flat_size:.* left alone: no order could be much faster'
; RUN: %S/Inputs/compare %S/Inputs/shapes.c --cost size > %t && ! grep rescheduled %t

; A user's strip-mining and the shipped interchange make tiles.
; RUN: RULES=loops,%S/Inputs/tile.rules %S/Inputs/compare %S/Inputs/transpose.c \
; RUN:   --without strip-mine-4,strip-mine-16,strip-mine-32,strip-mine-256 | FileCheck %s --check-prefix=TILED
; TILED: transpose:{{.*}} rescheduled as (for {{[01]}} 0 16 (for

; RUN: RULES=%S/Inputs/wrong.rules %S/Inputs/compare %S/Inputs/shapes.c
