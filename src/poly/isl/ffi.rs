//! The part of isl's C interface that is used. All of it is public in isl 0.25 to 0.27.

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};

/// Any isl object. The safe types keep the kinds apart.
pub type Raw = *mut c_void;

/// `isl_dim_set`.
pub const DIM_SET: c_uint = 3;
/// `ISL_ON_ERROR_CONTINUE`: a failed call prints nothing and returns null or -1.
pub const ON_ERROR_CONTINUE: c_int = 1;
/// `isl_ast_expr_op` and `isl_ast_expr_id`.
pub const EXPR_OPERATION: c_int = 0;
pub const EXPR_NAME: c_int = 1;

unsafe extern "C" {
    pub fn isl_ctx_alloc() -> Raw;
    pub fn isl_ctx_free(ctx: Raw);
    pub fn isl_ctx_last_error(ctx: Raw) -> c_int;
    pub fn isl_ctx_last_error_msg(ctx: Raw) -> *const c_char;
    pub fn isl_ctx_reset_error(ctx: Raw);
    pub fn isl_ctx_reset_operations(ctx: Raw);
    pub fn isl_ctx_set_max_operations(ctx: Raw, operations: c_ulong);
    pub fn isl_options_set_on_error(ctx: Raw, action: c_int) -> c_int;

    pub fn isl_set_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_set_copy(set: Raw) -> Raw;
    pub fn isl_set_free(set: Raw) -> Raw;
    pub fn isl_set_params(set: Raw) -> Raw;
    pub fn isl_set_remove_divs(set: Raw) -> Raw;
    pub fn isl_set_coalesce(set: Raw) -> Raw;
    pub fn isl_set_intersect(a: Raw, b: Raw) -> Raw;
    pub fn isl_set_intersect_params(set: Raw, params: Raw) -> Raw;
    pub fn isl_set_subtract(a: Raw, b: Raw) -> Raw;
    pub fn isl_set_gist(set: Raw, context: Raw) -> Raw;
    pub fn isl_set_is_empty(set: Raw) -> c_int;
    pub fn isl_set_dim(set: Raw, kind: c_uint) -> c_int;
    pub fn isl_set_dim_min(set: Raw, position: c_int) -> Raw;
    pub fn isl_set_dim_max(set: Raw, position: c_int) -> Raw;

    pub fn isl_union_set_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_union_set_copy(set: Raw) -> Raw;
    pub fn isl_union_set_free(set: Raw) -> Raw;

    pub fn isl_union_map_read_from_str(ctx: Raw, text: *const c_char) -> Raw;
    pub fn isl_union_map_copy(map: Raw) -> Raw;
    pub fn isl_union_map_free(map: Raw) -> Raw;
    pub fn isl_union_map_reverse(map: Raw) -> Raw;
    pub fn isl_union_map_domain(map: Raw) -> Raw;
    pub fn isl_union_map_union(a: Raw, b: Raw) -> Raw;
    pub fn isl_union_map_intersect(a: Raw, b: Raw) -> Raw;
    pub fn isl_union_map_apply_range(a: Raw, b: Raw) -> Raw;
    pub fn isl_union_map_lex_lt_union_map(a: Raw, b: Raw) -> Raw;
    pub fn isl_union_map_intersect_domain(map: Raw, set: Raw) -> Raw;
    pub fn isl_union_map_intersect_range(map: Raw, set: Raw) -> Raw;
    pub fn isl_union_map_subtract_range(map: Raw, set: Raw) -> Raw;
    pub fn isl_union_map_is_empty(map: Raw) -> c_int;

    pub fn isl_ast_build_from_context(context: Raw) -> Raw;
    pub fn isl_ast_build_copy(build: Raw) -> Raw;
    pub fn isl_ast_build_free(build: Raw) -> Raw;
    pub fn isl_ast_build_expr_from_set(build: Raw, set: Raw) -> Raw;
    pub fn isl_ast_build_expr_from_pw_aff(build: Raw, function: Raw) -> Raw;

    pub fn isl_ast_expr_copy(expr: Raw) -> Raw;
    pub fn isl_ast_expr_free(expr: Raw) -> Raw;
    pub fn isl_ast_expr_get_type(expr: Raw) -> c_int;
    pub fn isl_ast_expr_get_id(expr: Raw) -> Raw;
    pub fn isl_ast_expr_get_val(expr: Raw) -> Raw;
    pub fn isl_ast_expr_op_get_type(expr: Raw) -> c_int;
    pub fn isl_ast_expr_op_get_n_arg(expr: Raw) -> c_int;
    pub fn isl_ast_expr_op_get_arg(expr: Raw, index: c_int) -> Raw;

    pub fn isl_id_copy(id: Raw) -> Raw;
    pub fn isl_id_free(id: Raw) -> Raw;
    pub fn isl_id_get_name(id: Raw) -> *const c_char;
    pub fn isl_val_copy(value: Raw) -> Raw;
    pub fn isl_val_free(value: Raw) -> Raw;
    pub fn isl_val_zero(ctx: Raw) -> Raw;
    pub fn isl_val_cmp_si(value: Raw, other: c_long) -> c_int;
    pub fn isl_val_get_num_si(value: Raw) -> c_long;
}
