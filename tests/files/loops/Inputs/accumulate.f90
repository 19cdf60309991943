subroutine accumulate(n, total, term)
  integer, value :: n
  real(8) :: total(n, n), term(n, n)
  integer :: row, column
  do row = 1, n
    do column = 1, n
      total(row, column) = total(row, column) + term(row, column)
    end do
  end do
end subroutine

program main
  interface
    subroutine accumulate(n, total, term)
      integer, value :: n
      real(8) :: total(n, n), term(n, n)
    end subroutine
  end interface
  real(8) :: total(100, 100) = 1, term(100, 100) = 2
  call accumulate(100, total, term)
  print '(i0)', nint(sum(total))
end program
