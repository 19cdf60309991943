! What the generated kernels and their driver share. driver/kernel.h says the same in C.
module support
  use iso_c_binding, only: c_ptr, c_associated, c_f_pointer
  implicit none

  type, bind(c) :: arguments
    integer :: n, m, q, p, flag, reach, span, threads, tiny(8), padded(8), rows, section(3, 2), is_untouched(4)
    real :: beta
    type(c_ptr) :: keys, bias
  end type

  interface
    subroutine keep_integer(scalar) bind(c)
      integer(8), value :: scalar
    end subroutine
    subroutine keep_real(scalar) bind(c)
      real(8), value :: scalar
    end subroutine
  end interface
contains
  ! The driver would not see the accesses of an assignment that the runtime library makes.
  subroutine copy4(to, from)
    real(4) :: to(:, :), from(:, :)
    integer :: x, y
    do y = 1, size(to, 2)
      do x = 1, size(to, 1)
        to(x, y) = from(x, y)
      end do
    end do
  end subroutine

  subroutine copy8(to, from)
    real(8) :: to(:, :), from(:, :)
    integer :: x, y
    do y = 1, size(to, 2)
      do x = 1, size(to, 1)
        to(x, y) = from(x, y)
      end do
    end do
  end subroutine
end module
