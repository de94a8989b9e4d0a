#include "go_asm.h"
#include "textflag.h"
#include "loop_amd64.h"

#define DOT(offset, sum) \
	VMOVUPD     offset(SI)(AX*8), Y4; \
	VFMADD231PD offset(DI)(AX*8), Y4, sum

// func dotAVX2(x, y []float64) float64
TEXT ·dotAVX2(SB), NOSPLIT, $0-56
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX
	MOVQ y_base+24(FP), DI
	XORQ AX, AX
	ZERO4(Y0, Y1, Y2, Y3)

	WHILE(16, by16, fours)
	DOT(0, Y0)
	DOT(32, Y1)
	DOT(64, Y2)
	DOT(96, Y3)
	NEXT(16, by16)
	VADDPD Y1, Y0, Y0
	VADDPD Y3, Y2, Y2
	VADDPD Y2, Y0, Y0

fours:
	WHILE(4, by4, ones)
	DOT(0, Y0)
	NEXT(4, by4)

ones:
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VUNPCKHPD    X0, X0, X1
	VADDSD       X1, X0, X0
	WHILE(1, by1, done)
	VMOVSD       (SI)(AX*8), X4
	VFMADD231SD  (DI)(AX*8), X4, X0
	NEXT(1, by1)

done:
	VMOVSD X0, ret+48(FP)
	VZEROUPPER
	RET

#define WEIGHTED(MOVE, MUL, FMADD, offset, x, t, squares, products) \
	MOVE  offset(SI)(AX*8), x; \
	MUL   offset(BX)(AX*8), x, t; \
	FMADD x, t, squares; \
	FMADD offset(DI)(AX*8), t, products

// func weightedDotsAVX2(x, y, w []float64) (squares, products float64)
TEXT ·weightedDotsAVX2(SB), NOSPLIT, $0-88
	MOVQ x_base+0(FP), SI
	MOVQ x_len+8(FP), CX
	MOVQ y_base+24(FP), DI
	MOVQ w_base+48(FP), BX
	XORQ AX, AX
	ZERO4(Y0, Y1, Y2, Y3)

	WHILE(8, by8, ones)
	WEIGHTED(VMOVUPD, VMULPD, VFMADD231PD, 0, Y4, Y5, Y0, Y1)
	WEIGHTED(VMOVUPD, VMULPD, VFMADD231PD, 32, Y4, Y5, Y2, Y3)
	NEXT(8, by8)

ones:
	VADDPD       Y2, Y0, Y0
	VADDPD       Y3, Y1, Y1
	VHADDPD      Y1, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VUNPCKHPD    X0, X0, X1
	WHILE(1, by1, done)
	WEIGHTED(VMOVSD, VMULSD, VFMADD231SD, 0, X4, X5, X0, X1)
	NEXT(1, by1)

done:
	VMOVSD X0, squares+72(FP)
	VMOVSD X1, products+80(FP)
	VZEROUPPER
	RET

#define AXPY(MOVE, FMADD, a, t) \
	MOVE  (DI)(AX*8), t; \
	FMADD (SI)(AX*8), a, t; \
	MOVE  t, (DI)(AX*8)

// func axpyAVX2(a float64, x, y []float64)
TEXT ·axpyAVX2(SB), NOSPLIT, $0-56
	VBROADCASTSD a+0(FP), Y0
	MOVQ         x_base+8(FP), SI
	MOVQ         x_len+16(FP), CX
	MOVQ         y_base+32(FP), DI
	XORQ         AX, AX

	WHILE(4, by4, ones)
	AXPY(VMOVUPD, VFMADD231PD, Y0, Y1)
	NEXT(4, by4)

ones:
	WHILE(1, by1, done)
	AXPY(VMOVSD, VFMADD231SD, X0, X1)
	NEXT(1, by1)

done:
	VZEROUPPER
	RET

#define ROTATE(MOVE, MUL, FMADD, FMSUB, c, s, x, y, t) \
	MOVE  (SI)(AX*8), x; \
	MOVE  (DI)(AX*8), y; \
	MUL   y, s, t; \
	FMADD x, c, t; \
	MOVE  t, (SI)(AX*8); \
	MUL   x, s, t; \
	FMSUB y, c, t; \
	MOVE  t, (DI)(AX*8)

// func rotateAVX2(x, y []float64, c, s float64)
TEXT ·rotateAVX2(SB), NOSPLIT, $0-64
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVQ         y_base+24(FP), DI
	VBROADCASTSD c+48(FP), Y0
	VBROADCASTSD s+56(FP), Y1
	XORQ         AX, AX

	WHILE(4, by4, ones)
	ROTATE(VMOVUPD, VMULPD, VFMADD231PD, VFMSUB231PD, Y0, Y1, Y2, Y3, Y4)
	NEXT(4, by4)

ones:
	WHILE(1, by1, done)
	ROTATE(VMOVSD, VMULSD, VFMADD231SD, VFMSUB231SD, X0, X1, X2, X3, X4)
	NEXT(1, by1)

done:
	VZEROUPPER
	RET

// EACH_ROW opens a loop down the rows, with R10 at column AX of the row and its
// weight in Y4. NEXT_ROW closes it.
#define EACH_ROW(loop) \
	LEAQ (SI)(AX*8), R10; \
	XORQ R11, R11; \
loop: \
	VBROADCASTSD (BX)(R11*8), Y4

#define NEXT_ROW(loop) \
	ADDQ R8, R10; \
	INCQ R11; \
	CMPQ R11, R9; \
	JLT  loop

// func combineAVX2(dst []float64, m *Matrix, w []float64)
TEXT ·combineAVX2(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ m+24(FP), AX
	MOVQ Matrix_Data(AX), SI
	MOVQ Matrix_Stride(AX), R8
	SHLQ $3, R8
	MOVQ w_base+32(FP), BX
	MOVQ w_len+40(FP), R9      // At least 1.
	XORQ AX, AX

	// Eight sums at once hide the latency of each addition.
	WHILE(32, by32, sixteens)
	ZERO4(Y0, Y1, Y2, Y3)
	ZERO4(Y5, Y6, Y7, Y8)
	EACH_ROW(rows32)
	VFMADD231PD (R10), Y4, Y0
	VFMADD231PD 32(R10), Y4, Y1
	VFMADD231PD 64(R10), Y4, Y2
	VFMADD231PD 96(R10), Y4, Y3
	VFMADD231PD 128(R10), Y4, Y5
	VFMADD231PD 160(R10), Y4, Y6
	VFMADD231PD 192(R10), Y4, Y7
	VFMADD231PD 224(R10), Y4, Y8
	NEXT_ROW(rows32)
	VMOVUPD     Y0, (DI)(AX*8)
	VMOVUPD     Y1, 32(DI)(AX*8)
	VMOVUPD     Y2, 64(DI)(AX*8)
	VMOVUPD     Y3, 96(DI)(AX*8)
	VMOVUPD     Y5, 128(DI)(AX*8)
	VMOVUPD     Y6, 160(DI)(AX*8)
	VMOVUPD     Y7, 192(DI)(AX*8)
	VMOVUPD     Y8, 224(DI)(AX*8)
	NEXT(32, by32)

sixteens:
	WHILE(16, by16, fours)
	ZERO4(Y0, Y1, Y2, Y3)
	EACH_ROW(rows16)
	VFMADD231PD (R10), Y4, Y0
	VFMADD231PD 32(R10), Y4, Y1
	VFMADD231PD 64(R10), Y4, Y2
	VFMADD231PD 96(R10), Y4, Y3
	NEXT_ROW(rows16)
	VMOVUPD     Y0, (DI)(AX*8)
	VMOVUPD     Y1, 32(DI)(AX*8)
	VMOVUPD     Y2, 64(DI)(AX*8)
	VMOVUPD     Y3, 96(DI)(AX*8)
	NEXT(16, by16)

fours:
	WHILE(4, by4, ones)
	VXORPD      Y0, Y0, Y0
	EACH_ROW(rows4)
	VFMADD231PD (R10), Y4, Y0
	NEXT_ROW(rows4)
	VMOVUPD     Y0, (DI)(AX*8)
	NEXT(4, by4)

ones:
	WHILE(1, by1, done)
	VXORPD      X0, X0, X0
	EACH_ROW(rows1)
	VFMADD231SD (R10), X4, X0
	NEXT_ROW(rows1)
	VMOVSD      X0, (DI)(AX*8)
	NEXT(1, by1)

done:
	VZEROUPPER
	RET

// func sumSquaresAVX2(dst []float64, m *Matrix)
TEXT ·sumSquaresAVX2(SB), NOSPLIT, $0-32
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ m+24(FP), AX
	MOVQ Matrix_Data(AX), SI
	MOVQ Matrix_Rows(AX), R9   // At least 1.
	MOVQ Matrix_Stride(AX), R8
	SHLQ $3, R8
	XORQ AX, AX

	WHILE(8, by8, done)
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	LEAQ   (SI)(AX*8), R10
	XORQ   R11, R11

rows:
	VMOVUPD     (R10), Y2
	VMOVUPD     32(R10), Y3
	VFMADD231PD Y2, Y2, Y0
	VFMADD231PD Y3, Y3, Y1
	NEXT_ROW(rows)
	VMOVUPD     Y0, (DI)(AX*8)
	VMOVUPD     Y1, 32(DI)(AX*8)
	NEXT(8, by8)

done:
	VZEROUPPER
	RET

// func overRootsAVX2(a float64, x []float64)
TEXT ·overRootsAVX2(SB), NOSPLIT, $0-32
	VBROADCASTSD a+0(FP), Y0
	MOVQ         x_base+8(FP), SI
	MOVQ         x_len+16(FP), CX
	XORQ         AX, AX

	WHILE(4, by4, done)
	VSQRTPD (SI)(AX*8), Y1
	VDIVPD  Y1, Y0, Y1
	VMOVUPD Y1, (SI)(AX*8)
	NEXT(4, by4)

done:
	VZEROUPPER
	RET
