#include "go_asm.h"
#include "textflag.h"
#include "loop_amd64.h"

// func multiplyAVX2(dst, x, y []float64)
TEXT ·multiplyAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), BX
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	MOVQ y_base+48(FP), DI
	XORQ AX, AX

	WHILE(4, by4, ones)
	VMOVUPD (SI)(AX*8), Y0
	VMULPD  (DI)(AX*8), Y0, Y0
	VMOVUPD Y0, (BX)(AX*8)
	NEXT(4, by4)

ones:
	WHILE(1, by1, done)
	VMOVSD (SI)(AX*8), X0
	VMULSD (DI)(AX*8), X0, X0
	VMOVSD X0, (BX)(AX*8)
	NEXT(1, by1)

done:
	VZEROUPPER
	RET

// GIVENS folds the heads of the columns at AX, and leaves the cosines in c and the sines in s.
#define GIVENS(MOVE, MUL, FMADD, DIV, SQRT, c, s, t, one) \
	LEAQ  (SI)(AX*8), R10; \
	LEAQ  (DI)(AX*8), R11; \
	MOVE  (R10), c; \
	MOVE  (R11), s; \
	MUL   c, c, t; \
	FMADD s, s, t; \
	SQRT; \
	MOVE  t, (R10); \
	DIV   t, one, t; \
	MUL   t, c, c; \
	MUL   t, s, s

// DOWN rotates the rest of those columns.
#define DOWN(MOVE, MUL, FMADD, FMSUB, c, s, t, x, y, loop, test) \
	MOVQ  BX, R12; \
	JMP   test; \
loop: \
	ADDQ  R8, R10; \
	ADDQ  R9, R11; \
	MOVE  (R10), x; \
	MOVE  (R11), y; \
	MUL   y, s, t; \
	FMADD x, c, t; \
	MOVE  t, (R10); \
	MUL   x, s, t; \
	FMSUB y, c, t; \
	MOVE  t, (R11); \
test: \
	DECQ  R12; \
	JGT   loop

#define SQRT4 VSQRTPD Y2, Y2
#define SQRT1 VSQRTSD X2, X2, X2

// func rotateEachAVX2(x, y *Matrix)
TEXT ·rotateEachAVX2(SB), NOSPLIT, $0-16
	MOVQ         x+0(FP), AX
	MOVQ         Matrix_Data(AX), SI
	MOVQ         Matrix_Stride(AX), R8
	MOVQ         Matrix_Rows(AX), BX
	MOVQ         Matrix_Cols(AX), CX
	MOVQ         y+8(FP), AX
	MOVQ         Matrix_Data(AX), DI
	MOVQ         Matrix_Stride(AX), R9
	SHLQ         $3, R8
	SHLQ         $3, R9
	MOVQ         $0x3ff0000000000000, AX // 1.0
	VMOVQ        AX, X5
	VBROADCASTSD X5, Y5
	XORQ         AX, AX

	WHILE(4, by4, ones)
	GIVENS(VMOVUPD, VMULPD, VFMADD231PD, VDIVPD, SQRT4, Y0, Y1, Y2, Y5)
	DOWN(VMOVUPD, VMULPD, VFMADD231PD, VFMSUB231PD, Y0, Y1, Y2, Y3, Y4, down4, test4)
	NEXT(4, by4)

ones:
	WHILE(1, by1, done)
	GIVENS(VMOVSD, VMULSD, VFMADD231SD, VDIVSD, SQRT1, X0, X1, X2, X5)
	DOWN(VMOVSD, VMULSD, VFMADD231SD, VFMSUB231SD, X0, X1, X2, X3, X4, down1, test1)
	NEXT(1, by1)

done:
	VZEROUPPER
	RET

// MAGNITUDES sets a mask that clears signs.
#define MAGNITUDES(mask) \
	VPCMPEQQ mask, mask, mask; \
	VPSRLQ   $1, mask, mask

// func nearestAVX2(rates, room []float64, least float64) (back, ahead float64)
TEXT ·nearestAVX2(SB), NOSPLIT, $0-72
	MOVQ         rates_base+0(FP), SI
	MOVQ         rates_len+8(FP), CX
	MOVQ         room_base+24(FP), DI
	VBROADCASTSD least+48(FP), Y4
	MAGNITUDES(Y5)
	ZERO4(Y0, Y1, Y2, Y3)
	XORQ         AX, AX

	WHILE(4, by4, done)
	VANDPD  (DI)(AX*8), Y5, Y2
	VADDPD  Y4, Y2, Y2
	VMOVUPD (SI)(AX*8), Y3
	VDIVPD  Y2, Y3, Y3
	VMAXPD  Y0, Y3, Y0
	VMINPD  Y1, Y3, Y1
	NEXT(4, by4)

done:
	VANDPD       Y5, Y1, Y1
	VUNPCKLPD    Y1, Y0, Y2
	VUNPCKHPD    Y1, Y0, Y3
	VMAXPD       Y2, Y3, Y0
	VEXTRACTF128 $1, Y0, X1
	VMAXPD       X0, X1, X0
	VMOVSD       X0, back+56(FP)
	VUNPCKHPD    X0, X0, X0
	VMOVSD       X0, ahead+64(FP)
	VZEROUPPER
	RET

// func axpyCancellingAVX2(a float64, x, y, terms []float64, fraction float64)
TEXT ·axpyCancellingAVX2(SB), NOSPLIT, $0-88
	VBROADCASTSD a+0(FP), Y0
	MOVQ         x_base+8(FP), SI
	MOVQ         x_len+16(FP), CX
	MOVQ         y_base+32(FP), DI
	MOVQ         terms_base+56(FP), BX
	VBROADCASTSD fraction+80(FP), Y1
	MAGNITUDES(Y5)
	XORQ         AX, AX

	WHILE(4, by4, done)
	VMULPD  (SI)(AX*8), Y0, Y2
	VADDPD  (DI)(AX*8), Y2, Y3
	VANDPD  Y5, Y2, Y2
	VMAXPD  (BX)(AX*8), Y2, Y2
	VMULPD  Y1, Y2, Y4
	VANDPD  Y5, Y3, Y6
	VCMPPD  $2, Y4, Y6, Y4     // |sum| ≤ fraction·terms
	VANDNPD Y3, Y4, Y3
	VANDNPD Y2, Y4, Y2
	VMOVUPD Y3, (DI)(AX*8)
	VMOVUPD Y2, (BX)(AX*8)
	NEXT(4, by4)

done:
	VZEROUPPER
	RET
