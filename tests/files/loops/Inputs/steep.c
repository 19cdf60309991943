// Exact answers on these bounds need ever larger numbers, which no count of operations limits.
#define F(v,lo,hi,s) for(long v=lo;v<hi;v+=s)
void k(int*a,int*b,long n,long m,long p,long q) {
  F(i,0,n,3) F(j,i*7,m+i*11,5) F(k,j*3-i,p+13*j,7) F(l,k+i,q+k*17,11) F(u,l-j,l*19+n,13) F(v,u,u*23+k+m,3)
    a[v*1009+u*997+l*31+k*7+j*3+i]+=b[v*4001+i*17+j*5+u*3+1];
}
