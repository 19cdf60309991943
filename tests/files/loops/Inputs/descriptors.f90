module grid
  real, allocatable :: total(:, :)
contains
  subroutine accumulate(term)
    real, intent(in) :: term(:, :)
    do i = 1, size(term, 1)
      do j = 1, size(term, 2)
        total(i, j) = total(i, j) / 2 + term(i, j)
      end do
    end do
  end subroutine
end module

program descriptors
  use grid
  real :: term(80, 80)
  term = reshape([(mod(i, 11), i = 1, 6400)], [80, 80])
  allocate(total(80, 80), source=1.0)
  call accumulate(term)
  call accumulate(term(80:1:-1, :))
  call accumulate(term(::2, ::2))
  call accumulate(term(:0, :))
  print *, total
end program
