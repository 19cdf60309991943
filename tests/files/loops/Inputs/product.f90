subroutine multiply(n, a, b, c)
  real(8) :: a(n, n), b(n, n), c(n, n), total
  do i = 1, n
    do j = 1, n
      total = 0
      do k = 1, n
        total = total + a(i, k) * b(k, j)
      end do
      c(i, j) = total
    end do
  end do
end subroutine

program product
  real(8) :: a(150, 150), c(150, 150)
  a = reshape([(mod(i, 11) / 3d0, i = 1, size(a))], shape(a))
  call multiply(150 + command_argument_count(), a, a, c)
  print *, c
end program
