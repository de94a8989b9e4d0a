// WHILE opens a loop that advances AX by width while that many of CX elements
// remain, and then jumps to exit. NEXT closes it. Both use DX.
#define WHILE(width, loop, exit) \
	LEAQ -width(CX), DX; \
	CMPQ AX, DX; \
	JGT  exit; \
	PCALIGN $32; \
loop:

#define NEXT(width, loop) \
	ADDQ $width, AX; \
	CMPQ AX, DX; \
	JLE  loop

#define ZERO4(a, b, c, d) \
	VXORPD a, a, a; \
	VXORPD b, b, b; \
	VXORPD c, c, c; \
	VXORPD d, d, d
