#include "go_asm.h"
#include "textflag.h"
#include "loop_amd64.h"

// DOTS adds the products of the tail with each column to the sums a to d.
#define DOTS(MOVE, FMADD, offset, x, a, b, c, d) \
	MOVE  offset(SI)(AX*8), x; \
	FMADD offset(R8)(AX*8), x, a; \
	FMADD offset(R9)(AX*8), x, b; \
	FMADD offset(R10)(AX*8), x, c; \
	FMADD offset(R11)(AX*8), x, d

// UPDATE subtracts the tail, times the weights wa to wd, from each column.
#define UPDATE(MOVE, FNMADD, x, wa, wb, wc, wd, a, b, c, d) \
	MOVE   (SI)(AX*8), x; \
	MOVE   (R8)(AX*8), a; \
	MOVE   (R9)(AX*8), b; \
	MOVE   (R10)(AX*8), c; \
	MOVE   (R11)(AX*8), d; \
	FNMADD x, wa, a; \
	FNMADD x, wb, b; \
	FNMADD x, wc, c; \
	FNMADD x, wd, d; \
	MOVE   a, (R8)(AX*8); \
	MOVE   b, (R9)(AX*8); \
	MOVE   c, (R10)(AX*8); \
	MOVE   d, (R11)(AX*8)

// func reflectAVX2(h *reflector, top, columns []float64, stride int)
TEXT ·reflectAVX2(SB), NOSPLIT, $0-64
	MOVQ h+0(FP), BX
	MOVQ reflector_tail(BX), SI
	MOVQ (reflector_tail+8)(BX), CX
	MOVQ top_base+8(FP), DI
	MOVQ columns_base+32(FP), R8
	MOVQ stride+56(FP), AX
	LEAQ (R8)(AX*8), R9
	LEAQ (R9)(AX*8), R10
	LEAQ (R10)(AX*8), R11

	// Single products go first, since they clear the upper halves of the sums.
	ZERO4(Y0, Y1, Y2, Y3)
	ZERO4(Y4, Y5, Y6, Y7)
	MOVQ CX, AX
	ANDQ $-8, AX
	WHILE(1, dotsBy1, eights)
	DOTS(VMOVSD, VFMADD231SD, 0, X8, X0, X1, X2, X3)
	NEXT(1, dotsBy1)

eights:
	XORQ AX, AX
	WHILE(8, dotsBy8, weigh)
	DOTS(VMOVUPD, VFMADD231PD, 0, Y8, Y0, Y1, Y2, Y3)
	DOTS(VMOVUPD, VFMADD231PD, 32, Y8, Y4, Y5, Y6, Y7)
	NEXT(8, dotsBy8)

weigh:
	// Gather the four dot products in Y0.
	VADDPD     Y4, Y0, Y0
	VADDPD     Y5, Y1, Y1
	VADDPD     Y6, Y2, Y2
	VADDPD     Y7, Y3, Y3
	VHADDPD    Y1, Y0, Y0
	VHADDPD    Y3, Y2, Y2
	VPERM2F128 $0x21, Y2, Y0, Y1
	VBLENDPD   $0x0c, Y2, Y0, Y0
	VADDPD     Y1, Y0, Y0

	// w = tau·(head·top + dot), and top = w·head − top.
	VBROADCASTSD reflector_head(BX), Y1
	VBROADCASTSD reflector_tau(BX), Y2
	VMOVUPD      (DI), Y3
	VFMADD231PD  Y3, Y1, Y0
	VMULPD       Y2, Y0, Y0
	VFMSUB231PD  Y0, Y1, Y3
	VMOVUPD      Y3, (DI)
	VPERMPD      $0x00, Y0, Y4
	VPERMPD      $0x55, Y0, Y5
	VPERMPD      $0xaa, Y0, Y6
	VPERMPD      $0xff, Y0, Y7

	XORQ AX, AX
	WHILE(4, updateBy4, ones)
	UPDATE(VMOVUPD, VFNMADD231PD, Y8, Y4, Y5, Y6, Y7, Y0, Y1, Y2, Y3)
	NEXT(4, updateBy4)

ones:
	WHILE(1, updateBy1, done)
	UPDATE(VMOVSD, VFNMADD231SD, X8, X4, X5, X6, X7, X0, X1, X2, X3)
	NEXT(1, updateBy1)

done:
	VZEROUPPER
	RET
