module shapes
  type pair
    real(8) :: x, y
  end type
  real, pointer :: target_of(:, :)
contains
  subroutine cube(a, b)
    real :: a(:, :, :), b(0:, :, :)
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        do k = 1, size(a, 3)
          a(i, j, k) = a(i, j, k) / 2 + b(i - 1, j, k)
        end do
      end do
    end do
  end subroutine
  subroutine components(p)
    type(pair) :: p(:, :)
    do i = 1, size(p, 1)
      do j = 1, size(p, 2)
        p(i, j)%x = p(i, j)%x / 2 + 1
      end do
    end do
  end subroutine
  subroutine pointed(n)
    do i = 1, n
      do j = 1, n
        target_of(i, j) = target_of(i, j) / 2 + 1
      end do
    end do
  end subroutine
  subroutine first_plane(a)
    real :: a(:, :, :)
    do j = 1, size(a, 2)
      do k = 1, size(a, 3)
        a(1, j, k) = a(1, j, k) / 2 + 1
      end do
    end do
  end subroutine
  subroutine add_row(a, v)
    real :: a(:, :), v(:)
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        a(i, j) = a(i, j) / 2 + v(j)
      end do
    end do
  end subroutine
  subroutine extended(a, b)
    real(10) :: a(:, :), b(:, :)
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        do k = 1, size(b, 2)
          a(i, j) = a(i, j) + b(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine
end module

program main
  use shapes
  real, target :: a(40, 40, 40), b(40, 40, 40), wide(2, 80, 80), flat(80, 80)
  type(pair) :: p(80, 80)
  real(10) :: padded(80, 80) = 7, factor(80, 80) = 2
  a = 1; b = reshape([(mod(i, 11), i = 1, 64000)], [40, 40, 40]); wide = 3; flat = 5; p = pair(1, 2)
  call cube(a, b)
  call cube(a(::2, :, :), b)
  call components(p)
  target_of => flat
  call pointed(80)
  call first_plane(wide)
  call add_row(flat, wide(1, 1, :))
  call extended(padded, factor)
  print *, sum(a), sum(wide), sum(flat), sum(p%x), real(sum(padded))
end program
